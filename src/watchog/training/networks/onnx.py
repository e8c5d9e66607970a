"""A torch module as an ONNX graph."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn


def to_onnx(
    module: nn.Module, inputs: Mapping[str, Tensor], free_axes: Mapping[str, int] | None = None
) -> bytes:
    """Each input's first axis is left free, or as many leading axes as `free_axes` says."""
    axes = {
        name: {axis: f"{name}_{axis}" for axis in range((free_axes or {}).get(name, 1))}
        for name in inputs
    }
    graph: Any = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a fraction of a second and not several.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            graph,
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes=axes,
            opset_version=18,
            dynamo=False,
        )
    return bytes(graph.getvalue())
