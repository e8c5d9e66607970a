"""The paper's encoder: a BERT-like model over serialised tables."""

import tempfile
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from watchog.errors import WatchogError
from watchog.model.arrays import Ints
from watchog.model.encoders.transformer import Sequenced, Serialiser
from watchog.model.folder import ModelFolder
from watchog.model.layout import Layout
from watchog.table import Table
from watchog.training.networks import Encoder, Exported, Inputs
from watchog.training.networks.onnx import to_onnx, without_advice

_MOST_PADDING = 24
"""Padding costs as much as text, so sequences run in groups that are this close in length."""
_MOST_PADDING_ON_A_GPU = 128
"""There, a further group costs more than its padding does."""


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
        model = AutoModel.from_config(config, dtype=torch.float32)  # type: ignore[no-untyped-call]
        definition = folder.files["tokenizer.json"].decode()
        return cls(model, Serialiser(definition, **folder.encoder["serialisation"]))

    def prepare(self, tables: Sequence[Table]) -> Inputs:
        return Inputs(Layout.of(tables), {"windows": self.serialise(tables)})

    def forward(self, inputs: Inputs) -> Tensor:
        windows: list[Sequenced] = inputs.arrays["windows"]
        device = self.model.device
        most_padding = _MOST_PADDING if device.type == "cpu" else _MOST_PADDING_ON_A_GPU
        groups = _groups_of_like_length([len(window.ids) for window in windows], most_padding)
        padded = [_Padded.of([windows[index] for index in group]) for group in groups]
        # One lookup for all groups, as each lookup has a gradient the size of the vocabulary.
        ids = torch.as_tensor(np.concatenate([each.ids.ravel() for each in padded]), device=device)
        embedded = self.model.get_input_embeddings()(ids).split([each.ids.size for each in padded])
        vectors = []
        for each, tokens in zip(padded, embedded, strict=True):
            mask, pooling, rows = (torch.as_tensor(array, device=device) for array in each[1:])
            output = self.model(inputs_embeds=tokens.unflatten(0, mask.shape), attention_mask=mask)
            vectors.append((pooling @ output.last_hidden_state).flatten(0, 1)[rows])
        order = np.concatenate(groups)
        owners = order.repeat([len(windows[index].pooling) for index in order])
        return torch.cat(vectors)[torch.as_tensor(owners.argsort(kind="stable"), device=device)]

    def export(self) -> Exported:
        serialise = self.serialise
        example = torch.tensor([[serialise.marker] * 4 + [serialise.end]])
        # Fused attention is exported with guards against fully masked rows, which cannot occur.
        model = deepcopy(self.model)
        model.set_attn_implementation("eager")
        graph = to_onnx(_TokenStates(model), {"ids": example}, {"ids": (1,)}, reuse=False)
        # Names that start with an underscore include the path that the model was loaded from.
        architecture = {k: v for k, v in self.model.config.to_dict().items() if k[0] != "_"}
        serialisation = {k: v for k, v in asdict(serialise).items() if k != "definition"}
        return Exported(
            {"kind": "transformer", "architecture": architecture, "serialisation": serialisation},
            {
                "encoder.onnx": _quantised(graph),
                "tokenizer.json": serialise.definition.encode(),
            },
            {},
        )


class _Padded(NamedTuple):
    """Windows as one batch."""

    ids: Ints
    mask: Ints
    pooling: NDArray[np.float32]
    rows: Ints
    """Which rows of `pooling`, counted through all its windows, are not padding."""

    @classmethod
    def of(cls, windows: Sequence[Sequenced]) -> Self:
        n_rows, lengths = np.array([window.pooling.shape for window in windows]).T
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate([window.ids for window in windows])
        is_row = np.arange(n_rows.max()) < n_rows[:, None]
        pooling = np.zeros((len(windows), int(n_rows.max()), int(lengths.max())), np.float32)
        for own, window in zip(pooling, windows, strict=True):
            own[: len(window.pooling), : len(window.ids)] = window.pooling
        return cls(ids, mask.astype(np.int64), pooling, np.flatnonzero(is_row))


def _groups_of_like_length(lengths: Sequence[int], most_padding: int) -> list[list[int]]:
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if groups and lengths[groups[-1][0]] - lengths[index] <= most_padding:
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
        # A checkpoint would load as it is stored, and 16 bits are too few to hold small updates.
        model = AutoModel.from_pretrained(name, config=config, dtype=torch.float32)
        return AutoTokenizer.from_pretrained(name), model.eval()
    except (OSError, ValueError) as error:
        raise WatchogError(
            f"Cannot load {name}: it is neither a model folder nor a model that "
            "huggingface.co serves to this machine."
        ) from error
