"""An exported model, from tables to calibrated confidences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchog.model import wide
from watchog.model.arrays import Floats, Ints
from watchog.model.embedding import QuantisedTable
from watchog.model.encoders.fast import FastEncoder
from watchog.model.features.bags import Bags
from watchog.model.folder import ModelFolder
from watchog.model.graph import Graph
from watchog.model.layout import Layout
from watchog.model.precedents import Precedents
from watchog.model.second_look import Mates
from watchog.table import Table


@dataclass(frozen=True)
class Encoded:
    layout: Layout
    vectors: Floats
    wide: dict[str, Floats]
    """Each row's pooled evidence, for each task that has a wide part."""
    bags: Bags | None
    """Each row's features for the wide part, from an encoder that has them."""
    companions: Sequence[Encoded] = ()


class Scorer:
    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        tensors = folder.tensors()
        self.tasks = folder.tasks
        self._encoder = _load_encoder(folder, tensors, threads)
        self._heads = {
            name.removesuffix(".onnx"): Graph(content, threads)
            for name, content in folder.files.items()
            if name in ("types.onnx", "relations.onnx", "subjects.onnx")
        }
        self._wide = {
            task: QuantisedTable.stored(tensors, f"wide.{task}")
            for task in folder.tasks
            if f"wide.{task}.rows" in tensors
        }
        self._precedents = Precedents.stored(tensors)
        self._companions = [Scorer(companion, threads) for companion in folder.companions()]

    def encode(self, tables: Sequence[Table]) -> Encoded:
        vectors, bags = self._encoder(tables)
        pooled = {
            task: table.pool(bags.folded(len(table.rows)))
            for task, table in self._wide.items()
            if bags is not None
        }
        companions = [companion.encode(tables) for companion in self._companions]
        return Encoded(Layout.of(tables), vectors, pooled, bags, companions)

    def types(self, encoded: Encoded) -> Floats:
        """The confidence of each type, for each row."""
        task, logits = self.tasks["types"], self.type_logits(encoded)
        if task.second_look is None:
            return task.confidences(logits)
        return task.revised(logits, Mates.of(encoded.layout, np.arange(len(encoded.layout))[None]))

    def subjects(self, encoded: Encoded) -> Floats:
        """How much each row looks like the subject of some relation."""
        return self._heads["subjects"](vectors=encoded.vectors)[0][:, 0]

    def relations(self, encoded: Encoded, subjects: Ints, objects: Ints) -> Floats:
        """The confidence of each relation, for each pair of rows."""
        task = self.tasks["relations"]
        if not len(subjects):
            return np.zeros((0, len(task.labels)))
        if task.second_look is None:
            return task.confidences(self._relation_logits(encoded, subjects, objects))
        mates = Mates.of(encoded.layout, np.stack([subjects, objects]))
        return task.revised(self._relation_logits(encoded, *mates.rows), mates)

    def type_logits(self, encoded: Encoded) -> list[Floats]:
        """Each member's, for each row."""
        if self._precedents:
            return [self._precedents.logits(encoded.vectors, encoded.layout)]
        logits = self._heads["types"](vectors=encoded.vectors)
        if "types" in encoded.wide:
            rows = np.arange(len(encoded.layout))
            logits.append(wide.column_logits(encoded.wide["types"], encoded.layout, rows))
        for companion, its in zip(self._companions, encoded.companions, strict=True):
            logits += companion.type_logits(its)
        return logits

    def _relation_logits(self, encoded: Encoded, subjects: Ints, objects: Ints) -> list[Floats]:
        if self._precedents:
            return []
        head = self._heads["relations"]
        logits = head(vectors=encoded.vectors, subjects=subjects, objects=objects)
        if "relations" in encoded.wide:
            pooled = encoded.wide["relations"]
            logits.append(wide.pair_logits(pooled, encoded.layout, subjects, objects))
        for companion, its in zip(self._companions, encoded.companions, strict=True):
            logits += companion._relation_logits(its, subjects, objects)
        return logits


def _load_encoder(
    folder: ModelFolder, tensors: dict[str, NDArray[Any]], threads: int | None
) -> Callable[[Sequence[Table]], tuple[Floats, Bags | None]]:
    if folder.encoder["kind"] == "fast":
        return FastEncoder(folder, tensors, threads)
    # Importing the tokeniser would slow every start of the fast encoder.
    from watchog.model.encoders.transformer import TransformerEncoder

    return TransformerEncoder(folder, threads)
