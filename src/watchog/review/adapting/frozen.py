"""Tables that went through a model once, and what it saw and said about their columns and pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from watchog.errors import UsageError
from watchog.model import wide
from watchog.model.arrays import Floats, Ints
from watchog.model.features.bags import Bags
from watchog.model.folder import ModelFolder
from watchog.model.layout import Layout, in_batches
from watchog.model.scorer import Encoded, Scorer
from watchog.model.task import Task
from watchog.table import TASKS, Table

_NEW_WIDE_ROWS = {"types": 1 << 17, "relations": 1 << 15}
_LEAST_CONFIDENCE = 1e-14


@dataclass(frozen=True)
class Evidence:
    """A row for each of some columns or pairs. A pair's has its subject's, then its object's."""

    deep: Floats
    wide: sparse.csr_array
    logits: Floats
    """The logarithms of the model's confidences. The last is for `other`."""

    def __len__(self) -> int:
        return len(self.deep)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.deep[rows], self.wide[rows], self.logits[rows])

    def joined(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.deep, other.deep]),
            sparse.vstack([self.wide, other.wide], format="csr"),
            np.concatenate([self.logits, other.logits]),
        )


class FrozenModel:
    """A task that the model lacks is one with no labels yet, so a bare encoder serves too."""

    def __init__(self, folder: ModelFolder, *, fresh: bool = False) -> None:
        """With `fresh`, only the encoder is kept."""
        folder = folder.encoder_only() if fresh else folder
        if folder.members() or any(task.multi_label for task in folder.tasks.values()):
            raise UsageError(
                "A multi-label or `accurate` model cannot be extended: "
                "pass --fresh, or use `watchog train`."
            )
        # What is taught is folded into the first answers, which rescoring was not fitted to.
        tasks = {name: replace(task, rescoring=None) for name, task in folder.tasks.items()}
        folder = replace(folder, tasks=tasks)
        self.folder, self.scorer = folder, Scorer(folder, threads=1)
        self.tasks = {name: folder.tasks.get(name, Task([])) for name in TASKS}
        tensors = folder.tensors()
        self.wide_rows = {
            name: len(tensors.get(f"wide.{name}.rows", ())) or _NEW_WIDE_ROWS[name]
            for name in TASKS
        }


class Encoding:
    def __init__(self, model: FrozenModel, tables: Sequence[Table]) -> None:
        parts = [model.scorer.encode(batch) for batch in in_batches(tables)]
        bags = [part.bags for part in parts if part.bags is not None]
        self.model, self.layout = model, Layout.of(tables)
        self.encoded = Encoded(
            self.layout,
            vectors=np.concatenate([part.vectors for part in parts]),
            wide={name: np.concatenate([x.wide[name] for x in parts]) for name in parts[0].wide},
            bags=Bags.joined(bags) if bags else None,
        )
        self._features = {name: self._matrix(n_rows) for name, n_rows in model.wide_rows.items()}
        self._types = model.scorer.types(self.encoded) if "types" in model.folder.tasks else None

    def evidence(self, rows: Ints) -> Evidence:
        """`rows` holds an array of rows for types; or one of subjects and one of objects."""
        matrix = self._features[TASKS[len(rows) - 1]]
        # The wide part is linear, so its formula holds for features as it does for logits.
        roles = [*(matrix[x] for x in rows[:-1]), wide.column_logits(matrix, self.layout, rows[-1])]
        confidences = self.confidences(rows)
        confidences = np.column_stack([confidences, 1 - confidences.sum(axis=1)])
        return Evidence(
            np.hstack(list(self.encoded.vectors[rows])),
            sparse.hstack(roles, format="csr"),
            np.log(confidences.clip(_LEAST_CONFIDENCE)).astype(np.float32),
        )

    def confidences(self, rows: Ints) -> Floats:
        if len(rows) == 1 and self._types is not None:
            return np.asarray(self._types[rows[0]])
        if len(rows) == 2 and "relations" in self.model.folder.tasks:
            return self.model.scorer.relations(self.encoded, *np.ascontiguousarray(rows))
        return np.zeros((rows.shape[1], 0))

    def _matrix(self, n_rows: int) -> sparse.csr_array:
        shape = (len(self.layout), n_rows)
        if self.encoded.bags is None:
            return sparse.csr_array(shape, dtype=np.float32)
        bags = self.encoded.bags.folded(n_rows)
        matrix = sparse.csr_array((bags.weights, bags.ids, bags.offsets), shape, copy=True)
        matrix.sum_duplicates()
        return matrix
