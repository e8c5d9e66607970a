"""An exported model, from tables to calibrated confidences."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchog.model import wide
from watchog.model.arrays import Floats, Ints
from watchog.model.embedding import QuantisedTable
from watchog.model.encoders.fast import FastEncoder
from watchog.model.features.bags import WideFeatures
from watchog.model.folder import ModelFolder
from watchog.model.graph import Graph
from watchog.model.kernel_ridge import KernelRidgeHead
from watchog.model.layout import Layout
from watchog.model.rescoring import Groups
from watchog.table import TASKS, Table


@dataclass(frozen=True)
class Encoded:
    layout: Layout
    vectors: Floats
    wide: dict[str, Floats]
    """Each row's pooled evidence, for each task that has a wide part."""
    features: WideFeatures | None
    """Each row's features for the wide part, from an encoder that has them."""
    members: Sequence[Encoded] = ()
    """The same from each further member of an ensemble."""


type Head = Callable[[Encoded, Ints], Floats]
"""Logits for some examples: one array of rows for types, or one of subjects and one of objects."""


class Scorer:
    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        tensors = folder.tensors()
        self.tasks = folder.tasks
        self._encoder = _load_encoder(folder, tensors, threads)
        self._graphs = {
            name: Graph(folder.files[f"{name}.onnx"], threads)
            for name in (*TASKS, "subjects")
            if f"{name}.onnx" in folder.files
        }
        self._wide = {
            task: QuantisedTable.stored(tensors, f"wide.{task}")
            for task in folder.tasks
            if f"wide.{task}.rows" in tensors
        }
        self._heads = {task: list(self._heads_of(task, tensors)) for task in folder.tasks}
        self._members = [Scorer(member, threads) for member in folder.members()]

    def encode(self, tables: Sequence[Table]) -> Encoded:
        vectors, features = self._encoder(tables)
        pooled: dict[str, Floats] = {
            task: table.pool_wide(features)
            for task, table in self._wide.items()
            if features is not None
        }
        members = [member.encode(tables) for member in self._members]
        return Encoded(Layout.of(tables), vectors, pooled, features, members)

    def types(self, encoded: Encoded) -> Floats:
        """The confidence of each type, for each row."""
        return self.confidences("types", encoded, np.arange(len(encoded.layout))[None])

    def types_from_headers(self, encoded: Encoded, rows: Ints) -> Floats:
        """The same for some rows that have no values, from a model that is calibrated for those."""
        task = self.tasks["types"]
        assert task.header_only is not None
        logits = self.logits("types", encoded, rows[None])
        return replace(task, calibration=task.header_only).confidences(logits)

    def relations(self, encoded: Encoded, subjects: Ints, objects: Ints) -> Floats:
        """The confidence of each relation, for each pair of rows."""
        return self.confidences("relations", encoded, np.stack([subjects, objects]))

    def subjects(self, encoded: Encoded) -> Floats:
        """How much each row looks like the subject of some relation."""
        return self._graphs["subjects"](vectors=encoded.vectors)[0][:, 0]

    def confidences(self, name: str, encoded: Encoded, rows: Ints) -> Floats:
        """The confidence of each of a task's labels, for the examples that `rows` gives a head."""
        task = self.tasks[name]
        if not rows.size:
            return np.zeros((0, len(task.labels)))
        groups = Groups.of(encoded.layout, rows) if task.rescoring else Groups.alone(rows)
        return task.final_confidences(self.logits(name, encoded, groups.rows), groups)

    def logits(self, name: str, encoded: Encoded, rows: Ints) -> list[Floats]:
        """Those of each head of each member, in the order of the calibration's weights."""
        logits = [head(encoded, rows) for head in self._heads[name]]
        for member, its in zip(self._members, encoded.members, strict=True):
            logits += member.logits(name, its, rows)
        return logits

    def _heads_of(self, name: str, tensors: dict[str, NDArray[Any]]) -> Iterator[Head]:
        if name in self._graphs:
            yield partial(_deep_logits, self._graphs[name])
        if name in self._wide:
            yield lambda encoded, rows: wide.logits(encoded.wide[name], encoded.layout, rows)
        if name == "types" and (ridge := KernelRidgeHead.stored(tensors)):
            yield lambda encoded, rows: ridge.logits(encoded.vectors, encoded.layout, rows[0])


@cache
def built_in_scorer() -> Scorer:
    return Scorer(ModelFolder.read(None), threads=1)


def _deep_logits(graph: Graph, encoded: Encoded, rows: Ints) -> Floats:
    if len(rows) == 1:
        return graph(vectors=encoded.vectors[rows[0]])[0]
    return graph(vectors=encoded.vectors, subjects=rows[0], objects=rows[1])[0]


def _load_encoder(
    folder: ModelFolder, tensors: dict[str, NDArray[Any]], threads: int | None
) -> Callable[[Sequence[Table]], tuple[Floats, WideFeatures | None]]:
    if folder.encoder["kind"] == "fast":
        return FastEncoder(folder, tensors, threads)
    # Importing the tokeniser would slow every start of the fast encoder.
    from watchog.model.encoders.transformer import TransformerEncoder

    return TransformerEncoder(folder, threads)
