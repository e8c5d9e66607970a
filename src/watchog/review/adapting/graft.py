"""Folding what was taught into a model's heads and wide part: the result is an ordinary model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from watchog.model.arrays import Floats, Ints
from watchog.model.embedding import QuantisedTable
from watchog.model.folder import ModelFolder
from watchog.review.adapting.extend import Extension
from watchog.review.adapting.frozen import Encoding

_ROLES = {"types": [""], "relations": ["subjects", "objects"], "subjects": [""]}
"""The inputs that pick each head's rows of `vectors`. With no name, every row is used."""
_SUBJECT_RIDGE = 1.0


def graft(
    encoding: Encoding, extensions: Mapping[str, Extension], subjects: Ints, facts: dict[str, Any]
) -> ModelFolder:
    """The encoding's model, extended. `subjects` are the rows of taught relations' subjects."""
    folder = encoding.model.folder
    tasks, files, tensors = dict(folder.tasks), dict(folder.files), folder.tensors()
    for name, extension in extensions.items():
        if extension.correction is None or not extension.task.labels:
            continue
        calibration = extension.task.calibration
        files[f"{name}.onnx"] = _deep_head(files.get(f"{name}.onnx"), name, extension)
        if encoding.encoded.bags is not None:
            calibration = replace(calibration, weights=[*calibration.weights, 1.0][:2])
            table = _wide_table(tensors, name, extension, calibration.weights[1])
            tensors |= table.tensors(f"wide.{name}")
        if name == "relations" and len(subjects):
            files["subjects.onnx"] = _subject_head(files.get("subjects.onnx"), encoding, subjects)
        tasks[name] = replace(extension.task, calibration=calibration)
        # These copies of the head's weights would no longer be true.
        tensors = {k: v for k, v in tensors.items() if not k.startswith(f"heads.{name}.")}
    return ModelFolder(folder.encoder, tasks, files, facts).with_tensors(tensors)


def _deep_head(old: bytes | None, name: str, extension: Extension) -> bytes:
    assert extension.correction is not None
    calibration, (deep, _, constants) = extension.task.calibration, extension.correction
    weights = np.zeros((len(deep), len(extension.names)))
    weights[:, extension.taught] = deep
    bias = -extension.handicaps
    bias[extension.taught] += constants
    # Calibration will favour a new label over `other` in full, even one that is part `other`.
    bias[:-1] -= calibration.bias * extension.blend[-1, :-1]
    scale = 1 / calibration.weights[0]
    return _extended_graph(old, name, extension.blend, scale * weights, scale * bias)


def _wide_table(
    tensors: Mapping[str, Any], name: str, extension: Extension, member_weight: float
) -> QuantisedTable:
    """A row holds a feature's logits for each role in turn."""
    assert extension.correction is not None
    by_role = np.stack(np.split(extension.correction.wide, len(_ROLES[name])), axis=1)
    weights = np.zeros((*by_role.shape[:2], len(extension.names)), np.float32)
    if f"wide.{name}.rows" in tensors:
        old = QuantisedTable.stored(tensors, f"wide.{name}").weights()
        weights += (old.reshape(-1, len(extension.blend)) @ extension.blend).reshape(weights.shape)
    weights[:, :, extension.taught] += by_role / member_weight
    return QuantisedTable.of(weights.reshape(len(weights), -1))


def _subject_head(old: bytes | None, encoding: Encoding, subjects: Ints) -> bytes:
    """A wide table is asked only about its likeliest subjects, so the taught ones must be such."""
    vectors = encoding.encoded.vectors
    scores = encoding.model.scorer.subjects(encoding.encoded) if old else np.zeros(len(vectors))
    shortfalls = (np.quantile(scores, 0.95) + 1 - scores[subjects]).clip(0)
    centred = vectors[subjects] - vectors.mean(axis=0)
    gram = centred.T @ centred + _SUBJECT_RIDGE * np.eye(vectors.shape[1])
    weights = np.linalg.solve(gram, centred.T @ shortfalls)
    return _extended_graph(old, "subjects", np.ones((1, 1)), weights[:, None], np.zeros(1))


def _extended_graph(
    old: bytes | None, name: str, blend: Floats, weights: Floats, bias: Floats
) -> bytes:
    """A head that gives `old(...) @ blend + vectors @ weights + bias`, whatever `old` does inside.

    For a pair, the first half of `weights` is for its subject, and the second for its object.
    """
    roles = _ROLES[name]
    model = onnx.load_from_string(old) if old else _empty_head(name, len(weights) // len(roles))
    graph = model.graph

    def constant(array: Floats) -> str:
        label = f"taught_constant_{len(graph.initializer)}"
        graph.initializer.append(numpy_helper.from_array(array.astype(np.float32), label))
        return label

    def node(operator: str, *inputs: str) -> str:
        label = f"taught_{len(graph.node)}"
        graph.node.append(helper.make_node(operator, inputs, [label]))
        return label

    terms = [node("MatMul", graph.output[0].name, constant(blend))] if old else []
    for role, part in zip(roles, np.split(weights, len(roles)), strict=True):
        term = node("MatMul", "vectors", constant(part))
        terms.append(node("Gather", term, role) if role else term)
    total = node("Sum", *terms, constant(bias))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info(total, TensorProto.FLOAT, [None, len(bias)]))
    return bytes(model.SerializeToString())


def _empty_head(name: str, size: int) -> onnx.ModelProto:
    inputs = [helper.make_tensor_value_info("vectors", TensorProto.FLOAT, [None, size])]
    for role in filter(None, _ROLES[name]):
        inputs.append(helper.make_tensor_value_info(role, TensorProto.INT64, [None]))
    graph = helper.make_graph([], name, inputs, [])
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
