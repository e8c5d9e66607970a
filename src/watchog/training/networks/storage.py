"""A network to a model folder, and an encoder back from one."""

from collections.abc import Mapping
from typing import Any

import safetensors.numpy
import torch
from numpy.typing import NDArray
from torch import nn

from watchog.model.embedding import QuantisedTable
from watchog.model.features import Featuriser
from watchog.model.folder import WEIGHTS, ModelFolder
from watchog.training.networks import Encoder
from watchog.training.networks.fast import FastEncoder
from watchog.training.networks.header_words import HeaderWords
from watchog.training.networks.network import Network
from watchog.training.networks.onnx import to_onnx
from watchog.training.networks.sparse import SparseTable
from watchog.training.networks.transformer import TransformerEncoder


@torch.no_grad()
def export(network: Network, facts: dict[str, Any]) -> ModelFolder:
    encoder = network.eval().encoder.export()
    tensors = dict(encoder.tensors)
    if network.header_words is not None:
        tensors["header_words.hashes"] = network.header_words.hashes
    if network.ridge:
        tensors |= network.ridge.tensors()
    for name, module in network.named_modules():
        if isinstance(module, SparseTable):
            tensors |= QuantisedTable.of(module.weight.numpy()).tensors(name)
    # Inference reads the graphs. These smaller copies are what further training starts from.
    tensors |= {name: value.half().numpy() for name, value in network.named_parameters()}

    files = {WEIGHTS: safetensors.numpy.save(tensors), **encoder.files}
    for name, head in network.heads.items():
        inputs = {"vectors": torch.zeros(2, network.encoder.size)}
        if name == "relations":
            inputs |= {"subjects": torch.tensor([0, 1]), "objects": torch.tensor([1, 0])}
        files[f"{name}.onnx"] = to_onnx(head, inputs)
    return ModelFolder(encoder.config, network.tasks, files, facts)


def restore_encoder(folder: ModelFolder, dropout: float) -> Encoder:
    tensors = folder.tensors()
    encoder: Encoder
    if folder.encoder["kind"] == "fast":
        featurise = Featuriser(tensors["vocabulary"], **folder.encoder["features"])
        encoder = FastEncoder(featurise, folder.encoder["n_layers"], dropout)
    else:
        encoder = TransformerEncoder.shaped_as(folder)
    load_weights(encoder, tensors, "encoder")
    return encoder


def restore_header_words(folder: ModelFolder, size: int) -> HeaderWords | None:
    tensors = folder.tensors()
    if "header_words.hashes" not in tensors:
        return None
    words = HeaderWords(size, tensors["header_words.hashes"].tolist())
    load_weights(words, tensors, "header_words")
    return words


@torch.no_grad()
def load_weights(module: nn.Module, tensors: Mapping[str, NDArray[Any]], prefix: str) -> None:
    for name, parameter in module.named_parameters(prefix):
        parameter.copy_(torch.tensor(tensors[name]))
    for name, table in module.named_modules(prefix=prefix):
        if isinstance(table, SparseTable):
            table.weight.copy_(torch.from_numpy(QuantisedTable.stored(tensors, name).weights()))
