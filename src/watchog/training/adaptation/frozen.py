"""What a frozen model sees and says about columns and pairs, and how alike that makes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from watchog.errors import UsageError
from watchog.model import wide
from watchog.model.annotator import type_probabilities, what_rows_have
from watchog.model.arrays import Bools, Floats, Ints
from watchog.model.features.bags import WideFeatures
from watchog.model.folder import ModelFolder
from watchog.model.layout import Layout, in_batches
from watchog.model.scorer import Encoded, Scorer
from watchog.model.task import Task
from watchog.table import PAGE, TASKS, Table

_NEW_WIDE_ROWS = {"types": 1 << 17, "relations": 1 << 15}
_LEAST_CONFIDENCE = 1e-14
_DEEP_SHARE = 0.6
"""Of the kernel, for the encoder's vectors. The wide features have the rest."""
_SHRINKAGE = 0.3
"""Added to each variance before whitening, as a share of the mean one."""
_LEAST_VARIANCE = 1e-3
_COMMON = 0.05


class FrozenModel:
    """A task that the model lacks is one with no labels yet, so a bare encoder serves too."""

    def __init__(self, folder: ModelFolder, *, fresh: bool = False) -> None:
        """With `fresh`, only the encoder is kept."""
        folder = folder.encoder_only() if fresh else folder
        if any(task.multi_label for task in folder.tasks.values()):
            raise UsageError(
                "A multi-label model cannot be extended: "
                "train a new one, or keep only its encoder with `review --fresh`."
            )
        self.folder, self.scorer = folder, Scorer(folder, threads=1)
        self.tasks = {name: folder.tasks.get(name, Task([])) for name in TASKS}
        tensors = folder.tensors()
        self.wide_rows = {
            name: len(tensors.get(f"wide.{name}.rows", ())) or _NEW_WIDE_ROWS[name]
            for name in TASKS
        }


@dataclass(frozen=True)
class Features:
    """A row for each of some columns or pairs. A pair's has its subject's, then its object's."""

    deep: Floats
    wide: sparse.csr_array
    logits: Floats
    """The logarithms of the model's probabilities. The last is for `other`."""
    has_values: Bools

    def __len__(self) -> int:
        return len(self.deep)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(*(part[rows] for part in vars(self).values()))

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        return cls(
            np.concatenate([x.deep for x in parts]),
            sparse.vstack([x.wide for x in parts], format="csr"),
            np.concatenate([x.logits for x in parts]),
            np.concatenate([x.has_values for x in parts]),
        )


class Encoding:
    """Tables that went through the model once. Its arrays have a row for each of `layout`."""

    def __init__(self, model: FrozenModel, tables: Sequence[Table]) -> None:
        self.model, self.layout = model, Layout.of(tables)
        parts = [model.scorer.encode(batch) for batch in in_batches(tables)]
        self.encoded = _joined(parts, self.layout)
        has_values, header_only = what_rows_have(list(tables))
        self.has_values = has_values & (self.layout.column != PAGE)
        self.is_typable = self.has_values | (header_only & bool(model.tasks["types"].header_only))
        """The columns that have values, or that the model can type by their header alone."""
        self._matrices = {name: self._matrix(n_rows) for name, n_rows in model.wide_rows.items()}
        self._types = type_probabilities(model.scorer, self.encoded, header_only)

    def features(self, rows: Ints) -> Features:
        """`rows` holds an array of rows for types; or one of subjects and one of objects."""
        matrix = self._matrices[TASKS[len(rows) - 1]]
        # The wide part is linear, so its formula holds for features as it does for logits.
        roles = [*(matrix[x] for x in rows[:-1]), wide.column_logits(matrix, self.layout, rows[-1])]
        probabilities = self.probabilities(rows)
        probabilities = np.column_stack([probabilities, 1 - probabilities.sum(axis=1)])
        return Features(
            np.hstack(list(self.encoded.vectors[rows])),
            sparse.hstack(roles, format="csr"),
            np.log(probabilities.clip(_LEAST_CONFIDENCE)).astype(np.float32),
            self.has_values[rows[-1]],
        )

    def probabilities(self, rows: Ints) -> Floats:
        if len(rows) == 1:
            return np.asarray(self._types[rows[0]])
        if "relations" in self.model.folder.tasks:
            return self.model.scorer.relations(self.encoded, *np.ascontiguousarray(rows))
        return np.zeros((rows.shape[1], 0))

    def _matrix(self, n_rows: int) -> sparse.csr_array:
        shape = (len(self.layout), n_rows)
        if self.encoded.features is None:
            return sparse.csr_array(shape, dtype=np.float32)
        bags = self.encoded.features.bags().folded(n_rows)
        matrix = sparse.csr_array((bags.weights, bags.ids, bags.offsets), shape, copy=True)
        matrix.sum_duplicates()
        return matrix


def _joined(parts: Sequence[Encoded], layout: Layout) -> Encoded:
    features = [part.features for part in parts if part.features is not None]
    return Encoded(
        layout,
        vectors=np.concatenate([part.vectors for part in parts]),
        wide={name: np.concatenate([x.wide[name] for x in parts]) for name in parts[0].wide},
        features=WideFeatures.joined(features) if features else None,
        members=[_joined(x, layout) for x in zip(*(part.members for part in parts), strict=True)],
    )


class Linear(NamedTuple):
    """Logits from features."""

    deep: Floats
    wide: Floats
    bias: Floats

    def __call__(self, features: Features) -> Floats:
        logits: Floats = features.deep @ self.deep + features.wide @ self.wide + self.bias
        return logits


class LinearKernel:
    """An inner product of features, so that whatever is fitted with it can be stored as weights.

    It is centred and scaled on unlabelled examples: what all of them share counts for 0.
    """

    def __init__(self, unlabelled: Features) -> None:
        n, deep_share = len(unlabelled), _DEEP_SHARE if unlabelled.wide.nnz else 1
        self._deep_mean = unlabelled.deep.mean(axis=0)
        centred = unlabelled.deep - self._deep_mean
        variances, axes = np.linalg.eigh(centred.T @ centred / n)
        damped = variances + _SHRINKAGE * max(variances.mean(), _LEAST_VARIANCE)
        total = max((variances / damped).sum(), 1)
        self._whitening = axes * np.sqrt(deep_share / total / damped)
        self._wide_mean = unlabelled.wide.sum(axis=0) / n
        self._wide_scale = (1 - deep_share) / max(np.square(unlabelled.wide.data).sum() / n, 1)

    def whitened(self, features: Features) -> Floats:
        whitened: Floats = (features.deep - self._deep_mean) @ self._whitening
        return whitened

    def __call__(self, some: Features, others: Features) -> Floats:
        if len(others) == 1:
            return self.as_linear(others, np.ones((1, 1), np.float32))(some)
        wide, mean = _sparse_products(some.wide, others.wide), self._wide_mean
        wide += mean @ mean - (some.wide @ mean)[:, None] - others.wide @ mean
        products: Floats = self.whitened(some) @ self.whitened(others).T + self._wide_scale * wide
        return products

    def cosines(self, some: Features, others: Features, lengths: Floats | None = None) -> Floats:
        """`lengths` are those of `some`, where they are at hand."""
        lengths = self.lengths(some) if lengths is None else lengths
        return self(some, others) / lengths[:, None] / self.lengths(others)

    def lengths(self, features: Features) -> Floats:
        """The root of each example's product with itself."""
        mean = self._wide_mean
        wide = features.wide.power(2).sum(axis=1) - 2 * (features.wide @ mean) + mean @ mean
        squares = np.square(self.whitened(features)).sum(axis=1) + self._wide_scale * wide
        lengths: Floats = np.sqrt(squares.clip(1e-6))
        return lengths

    def as_linear(self, examples: Features, coefficients: Floats) -> Linear:
        """The function `self(x, examples) @ coefficients`, as weights."""
        deep = self._whitening @ (self.whitened(examples).T @ coefficients)
        wide = examples.wide.T @ coefficients - np.outer(self._wide_mean, coefficients.sum(axis=0))
        wide *= self._wide_scale
        return Linear(deep, wide, -(self._deep_mean @ deep + self._wide_mean @ wide))


def _sparse_products(some: sparse.csr_array, others: sparse.csr_array) -> Floats:
    """Features that many examples have take most of the time, and are quicker as dense ones."""
    counts = np.bincount(others.indices, minlength=others.shape[1])
    is_common = counts > max(_COMMON * others.shape[0], 10)
    common, rare = np.flatnonzero(is_common), np.flatnonzero((counts > 0) & ~is_common)
    products: Floats = some[:, common].toarray() @ others[:, common].toarray().T
    products += (some[:, rare] @ others[:, rare].T).toarray()
    return products
