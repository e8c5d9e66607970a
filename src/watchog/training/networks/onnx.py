"""A torch module as an ONNX graph."""

import logging
import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from onnxscript import optimizer
from torch import Tensor, nn

_TRACED: dict[Hashable, bytes] = {}


def to_onnx(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    free_axes: Mapping[str, tuple[int, ...]] | None = None,
    *,
    reuse: bool = True,
) -> bytes:
    """Each input's first axis is left free, or those that `free_axes` gives for it.

    Tracing takes seconds, so with `reuse` a kind of module is traced once, and later ones put
    their weights in its graph. Such a module's `forward` must not read its weights' sizes.
    """
    axes = {name: (free_axes or {}).get(name, (0,)) for name in inputs}
    if not reuse:
        return _finished(_trace(module, inputs, axes))
    weights = module.state_dict()
    fixed = (n for name, x in inputs.items() for i, n in enumerate(x.shape) if i not in axes[name])
    kind = (type(module), *weights, *inputs, *fixed)
    if kind not in _TRACED:
        _TRACED[kind] = _trace(module, inputs, axes).SerializeToString()
    model = onnx.load_from_string(_TRACED[kind])
    for weight in model.graph.initializer:
        weight.CopyFrom(onnx.numpy_helper.from_array(weights[weight.name].numpy(), weight.name))
    # Another number of labels changes shapes, so they are inferred anew.
    del model.graph.value_info[:]
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return _finished(model)


def _trace(
    module: nn.Module, inputs: Mapping[str, Tensor], axes: Mapping[str, tuple[int, ...]]
) -> onnx.ModelProto:
    with without_advice():
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["output"],
            dynamic_shapes=[dict.fromkeys(x, torch.export.Dim.DYNAMIC) for x in axes.values()],
            # The first with GELU as one operator.
            opset_version=20,
            # Optimising merges weights that happen to be equal, so it waits for the final ones.
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model_proto


def _finished(model: onnx.ModelProto) -> bytes:
    """Optimised, and without the exporter's stack traces, which hold this machine's paths."""
    model = optimizer.optimize(model)
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.initializer, *graph.value_info]
    for part in (*parts, *graph.input, *graph.output):
        part.ClearField("metadata_props")
    return bytes(model.SerializeToString())


@contextmanager
def without_advice() -> Iterator[None]:
    """The exporter and the quantiser warn of libraries and steps that do not apply here."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
