"""The paper's encoder: a BERT-like model over serialised tables."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from watchog.errors import WatchogError
from watchog.model.encoders.transformer import Sequenced, Serialiser
from watchog.model.folder import ModelFolder
from watchog.model.layout import Layout
from watchog.table import Table
from watchog.training.networks import Encoder, Exported, Inputs
from watchog.training.networks.onnx import to_onnx, without_advice

_MOST_PADDING = 24
"""Padding costs as much as text, so sequences run in groups that are this close in length."""


class TransformerEncoder(Encoder):
    def __init__(self, model: Any, serialise: Serialiser) -> None:
        super().__init__()
        self.model, self.serialise, self.size = model, serialise, model.config.hidden_size

    @classmethod
    def pretrained(cls, name: str, pooling: Literal["marker", "mean"]) -> Self:
        tokeniser, model = load_pretrained(name)
        marker, end = tokeniser.cls_token_id, tokeniser.sep_token_id
        if marker is None or end is None:
            raise WatchogError(f"{name} is not a BERT-like model: it has no [CLS] or [SEP] token.")
        definition = tokeniser.backend_tokenizer.to_str()
        return cls(model, Serialiser(definition, marker, end, pooling))

    @classmethod
    def shaped_as(cls, folder: ModelFolder) -> Self:
        from transformers import AutoConfig, AutoModel

        config = AutoConfig.for_model(**folder.encoder["architecture"])
        model = AutoModel.from_config(config)  # type: ignore[no-untyped-call]
        definition = folder.files["tokenizer.json"].decode()
        return cls(model, Serialiser(definition, **folder.encoder["serialisation"]))

    def prepare(self, tables: Sequence[Table]) -> Inputs:
        return Inputs(Layout.of(tables), {"windows": self.serialise(tables)})

    def forward(self, inputs: Inputs) -> Tensor:
        windows: list[Sequenced] = inputs.arrays["windows"]
        device = self.model.device
        lengths = [len(window.ids) for window in windows]
        # One lookup for all groups, as each lookup has a gradient the size of the vocabulary.
        ids = torch.as_tensor(np.concatenate([window.ids for window in windows]), device=device)
        embedded = self.model.get_input_embeddings()(ids).split(lengths)
        vectors = {}
        for group in _groups_of_like_length(lengths):
            padded = pad_sequence([embedded[index] for index in group], batch_first=True)
            mask = np.arange(padded.shape[1]) < np.array(lengths)[group, None]
            output = self.model(inputs_embeds=padded, attention_mask=ids.new_tensor(mask))
            for index, states in zip(group, output.last_hidden_state, strict=True):
                pooling = torch.as_tensor(windows[index].pooling, device=device)
                vectors[index] = pooling @ states[: pooling.shape[1]]
        return torch.cat([vectors[index] for index in range(len(windows))])

    def export(self) -> Exported:
        serialise = self.serialise
        example = torch.tensor([[serialise.marker] * 4 + [serialise.end]])
        graph = to_onnx(_TokenStates(self.model), {"ids": example}, {"ids": (1,)}, reuse=False)
        # Names that start with an underscore include the path that the model was loaded from.
        architecture = {k: v for k, v in self.model.config.to_dict().items() if k[0] != "_"}
        serialisation = {name: getattr(serialise, name) for name in ("marker", "end", "pooling")}
        return Exported(
            {"kind": "transformer", "architecture": architecture, "serialisation": serialisation},
            {
                "encoder.onnx": _quantised(graph),
                "tokenizer.json": serialise.definition.encode(),
            },
            {},
        )


def _groups_of_like_length(lengths: Sequence[int]) -> list[list[int]]:
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if groups and lengths[groups[-1][0]] - lengths[index] <= _MOST_PADDING:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


class _TokenStates(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Any:
        return self.model(input_ids=ids).last_hidden_state


def _quantised(graph: bytes) -> bytes:
    from onnxruntime.quantization import quantize_dynamic

    with without_advice(), tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "encoder.onnx")
        # Weights of 7 bits cannot overflow the 16-bit sums of processors without VNNI.
        quantize_dynamic(
            onnx.load_from_string(graph), path, ["MatMul"], per_channel=True, reduce_range=True
        )
        return path.read_bytes()


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The tokeniser and the model, by their name on the Hugging Face hub or from a folder."""
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    try:
        config = AutoConfig.from_pretrained(name)
        # With dropout on its weights, attention cannot use the CPU's fused kernel.
        config.attention_probs_dropout_prob = 0.0
        model = AutoModel.from_pretrained(name, config=config)
        return AutoTokenizer.from_pretrained(name), model.eval()
    except (OSError, ValueError) as error:
        raise WatchogError(
            f"Cannot load {name}: it is neither a model folder nor a model that "
            "huggingface.co serves to this machine."
        ) from error
