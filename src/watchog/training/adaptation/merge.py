"""Writing adapters into a model's own heads, so that the result is an ordinary model folder."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from watchog.model.arrays import Floats
from watchog.model.embedding import QuantisedTable
from watchog.model.folder import ModelFolder
from watchog.model.kernel_ridge import KernelRidgeHead
from watchog.model.rescoring import Rescoring
from watchog.model.task import Calibration, Task
from watchog.training.adaptation.adapter import Adapter
from watchog.training.adaptation.frozen import Encoding, Linear

_ROLES = {"types": [""], "relations": ["subjects", "objects"], "subjects": [""]}
"""The inputs that pick each head's rows of `vectors`. With no name, every row is used."""
_SUBJECT_RIDGE = 1.0
_OFTEN = 1000


def merge_adapters(
    encoding: Encoding, adapters: Mapping[str, Adapter], subjects: Floats | None = None
) -> ModelFolder:
    """The encoding's model, extended. `subjects` are the vectors of taught relations' subjects.

    Every head, in every member of an ensemble, gains the new labels. The corrections go to the
    first member's deep and wide heads.
    """
    folder = encoding.model.folder
    first, members, tasks = folder.without_members(), folder.members(), dict(folder.tasks)
    for name, adapter in adapters.items():
        if adapter.correction is None or not adapter.task.labels:
            continue
        has_wide = encoding.encoded.features is not None
        gains_wide = has_wide and name not in encoding.encoded.wide
        task = tasks[name] = _extended_task(adapter, gains_wide)
        first = _extended_heads(first, name, adapter.blend, _weights(adapter, task, has_wide))
        members = [_extended_heads(member, name, adapter.blend) for member in members]
        if name == "relations" and subjects is not None:
            head = _subject_head(first.files.get("subjects.onnx"), encoding, subjects)
            first = replace(first, files=first.files | {"subjects.onnx": head})
    return replace(first.with_members(members), tasks=tasks)


def _extended_task(adapter: Adapter, gains_wide: bool) -> Task:
    """Each calibration stays, with a weight for any new wide head, which comes second."""

    def weighing[Mixture: (Calibration, Rescoring)](each: Mixture) -> Mixture:
        return replace(each, weights=[each.weights[0], *[1.0] * gains_wide, *each.weights[1:]])

    task = adapter.task
    return replace(
        task,
        calibration=weighing(task.calibration),
        header_only=task.header_only and weighing(task.header_only),
        rescoring=task.rescoring and weighing(_extended_rescoring(task.rescoring, adapter.blend)),
    )


def _extended_rescoring(rescoring: Rescoring, blend: Floats) -> Rescoring:
    """A new label is counted beside each old one as often as chance has it, and may repeat.

    So no table speaks for it or against it, and the old labels' statistics hardly move.
    """
    n_old, n_labels = (size - 1 for size in blend.shape)
    totals = np.zeros(n_old)
    for first, second, n_tables in rescoring.together:
        totals[[first, second]] += n_tables * (first != second)
    by_chance = np.rint(totals / n_labels).astype(int).tolist()
    together = list(rescoring.together)
    for new in range(n_old, n_labels):
        together += [[old, new, n] for old, n in enumerate(by_chance) if n] + [[new, new, _OFTEN]]
    biases = np.array(rescoring.label_biases) @ blend[:-1, :-1]
    return replace(rescoring, together=together, label_biases=biases.tolist())


def _weights(adapter: Adapter, task: Task, has_wide: bool) -> Linear:
    """What to add to the heads, such that calibration makes the adapter's logits of it."""
    assert adapter.correction is not None
    calibration, correction = task.calibration, adapter.correction
    deep, wide = (np.zeros((len(x), len(adapter.names)), np.float32) for x in correction[:2])
    deep[:, adapter.taught] = correction.deep / calibration.weights[0]
    if has_wide:
        wide[:, adapter.taught] = correction.wide / calibration.weights[1]
    bias = -adapter.handicaps
    bias[adapter.taught] += correction.bias
    # Calibration will favour a new label over `other` in full, even one that is part `other`.
    bias[:-1] -= calibration.bias * adapter.blend[-1, :-1]
    return Linear(deep, wide if has_wide else wide[:0], bias / calibration.weights[0])


def _extended_heads(
    member: ModelFolder, name: str, blend: Floats, added: Linear | None = None
) -> ModelFolder:
    """Each head's logits go through `blend`. `added` goes on top, and makes any missing head."""
    files, graph = dict(member.files), member.files.get(f"{name}.onnx")
    # These copies of the deep head's weights would no longer be true.
    tensors = {k: v for k, v in member.tensors().items() if not k.startswith(f"heads.{name}.")}
    if added:
        files[f"{name}.onnx"] = _extended_graph(graph, name, blend, added.deep, added.bias)
    elif graph:
        files[f"{name}.onnx"] = _extended_graph(graph, name, blend, None, np.zeros(blend.shape[1]))

    # A row of the wide table holds a feature's logits for each role in turn.
    parts = []
    if f"wide.{name}.rows" in tensors:
        old = QuantisedTable.stored(tensors, f"wide.{name}").weights()
        parts.append((old.reshape(-1, len(blend)) @ blend).reshape(len(old), -1))
    if added and len(added.wide):
        parts.append(np.hstack(np.split(added.wide, len(_ROLES[name]))))
    if parts:
        tensors |= QuantisedTable.of(np.sum(parts, axis=0, dtype=np.float32)).tensors(
            f"wide.{name}"
        )

    if name == "types" and (ridge := KernelRidgeHead.stored(tensors)):
        tensors |= replace(ridge, votes=ridge.votes @ blend).tensors()
    return replace(member, files=files).with_tensors(tensors)


def _subject_head(old: bytes | None, encoding: Encoding, subjects: Floats) -> bytes:
    """A wide table is asked only about its likeliest subjects, so the taught ones must be such."""
    vectors, n_subjects = np.vstack([subjects, encoding.encoded.vectors]), len(subjects)
    scores: Floats = np.zeros(len(vectors))
    if old:
        scores = encoding.model.scorer.subjects(replace(encoding.encoded, vectors=vectors))
    shortfalls = (np.quantile(scores[n_subjects:], 0.95) + 1 - scores[:n_subjects]).clip(0)
    centred = subjects - vectors[n_subjects:].mean(axis=0)
    gram = centred.T @ centred + _SUBJECT_RIDGE * np.eye(vectors.shape[1])
    weights = np.linalg.solve(gram, centred.T @ shortfalls)
    return _extended_graph(old, "subjects", np.ones((1, 1)), weights[:, None], np.zeros(1))


def _extended_graph(
    old: bytes | None, name: str, blend: Floats, weights: Floats | None, bias: Floats
) -> bytes:
    """A head that gives `old(...) @ blend + vectors @ weights + bias`, whatever `old` does inside.

    For a pair, the first half of `weights` is for its subject, and the second for its object.
    """
    roles = _ROLES[name]
    by_role = (
        {} if weights is None else dict(zip(roles, np.split(weights, len(roles)), strict=True))
    )
    model = onnx.load_from_string(old) if old else _empty_head(name, len(by_role[roles[0]]))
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
    for role, part in by_role.items():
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
