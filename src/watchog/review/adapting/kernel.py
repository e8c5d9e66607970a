"""Likeness between columns or pairs, and logistic regression on it.

The likeness is an inner product of the encoder's vectors and the wide features. So whatever is
learnt with it can be stored as weights, and the number of features costs nothing in fitting.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from watchog.model.arrays import Floats, Ints
from watchog.review.adapting.frozen import Evidence

_BARE_DEEP_SHARE, _TRAINED_DEEP_SHARE = 0.6, 0.1
"""A trained encoder's vectors blur what its own labels do not tell apart, so they count less."""
_SHRINKAGE = 0.3
"""Added to each variance before whitening, as a share of the mean one."""
_LEAST_VARIANCE = 1e-3
_COMMON = 0.05
_N_STEPS = 60


class Linear(NamedTuple):
    """Logits from evidence."""

    deep: Floats
    wide: Floats
    bias: Floats

    def __call__(self, evidence: Evidence) -> Floats:
        logits: Floats = evidence.deep @ self.deep + evidence.wide @ self.wide + self.bias
        return logits


class Kernel:
    """Centred and scaled on unlabelled examples, so that what all of them share counts for 0."""

    def __init__(self, unlabelled: Evidence) -> None:
        n, is_trained = len(unlabelled), unlabelled.logits.shape[1] > 1
        deep_share = _TRAINED_DEEP_SHARE if is_trained else _BARE_DEEP_SHARE
        if not unlabelled.wide.nnz:
            deep_share = 1
        self._deep_mean = unlabelled.deep.mean(axis=0)
        centred = unlabelled.deep - self._deep_mean
        variances, axes = np.linalg.eigh(centred.T @ centred / n)
        damped = variances + _SHRINKAGE * max(variances.mean(), _LEAST_VARIANCE)
        total = max((variances / damped).sum(), 1)
        self._whitening = axes * np.sqrt(deep_share / total / damped)
        self._wide_mean = unlabelled.wide.sum(axis=0) / n
        self._wide_scale = (1 - deep_share) / max(np.square(unlabelled.wide.data).sum() / n, 1)

    def whitened(self, evidence: Evidence) -> Floats:
        whitened: Floats = (evidence.deep - self._deep_mean) @ self._whitening
        return whitened

    def __call__(self, some: Evidence, others: Evidence) -> Floats:
        if len(others) == 1:
            return self.as_linear(others, np.ones((1, 1), np.float32))(some)
        wide, mean = _sparse_products(some.wide, others.wide), self._wide_mean
        wide += mean @ mean - (some.wide @ mean)[:, None] - others.wide @ mean
        products: Floats = self.whitened(some) @ self.whitened(others).T + self._wide_scale * wide
        return products

    def cosines(self, some: Evidence, others: Evidence, lengths: Floats | None = None) -> Floats:
        """`lengths` are those of `some`, where they are at hand."""
        lengths = self.lengths(some) if lengths is None else lengths
        return self(some, others) / lengths[:, None] / self.lengths(others)

    def lengths(self, evidence: Evidence) -> Floats:
        """The root of each example's product with itself."""
        mean = self._wide_mean
        wide = evidence.wide.power(2).sum(axis=1) - 2 * (evidence.wide @ mean) + mean @ mean
        squares = np.square(self.whitened(evidence)).sum(axis=1) + self._wide_scale * wide
        lengths: Floats = np.sqrt(squares.clip(1e-6))
        return lengths

    def as_linear(self, examples: Evidence, coefficients: Floats) -> Linear:
        """The function `self(x, examples) @ coefficients`, as weights."""
        deep = self._whitening @ (self.whitened(examples).T @ coefficients)
        wide = examples.wide.T @ coefficients - np.outer(self._wide_mean, coefficients.sum(axis=0))
        wide *= self._wide_scale
        return Linear(deep, wide, -(self._deep_mean @ deep + self._wide_mean @ wide))


def _sparse_products(some: csr_array, others: csr_array) -> Floats:
    """Features that many examples have take most of the time, and are quicker as dense ones."""
    counts = np.bincount(others.indices, minlength=others.shape[1])
    is_common = counts > max(_COMMON * others.shape[0], 10)
    common, rare = np.flatnonzero(is_common), np.flatnonzero((counts > 0) & ~is_common)
    products: Floats = some[:, common].toarray() @ others[:, common].toarray().T
    products += (some[:, rare] @ others[:, rare].T).toarray()
    return products


def fit_logistic(
    products: Floats, offsets: Floats, free: Ints, targets: Floats, penalties: Floats
) -> Floats:
    """Coefficients such that `products @ coefficients`, added to the `free` columns of `offsets`,
    gives the logits with the least penalised cross-entropy. A smaller penalty weighs an example up.

    The loss curves by at most 1/2, so each step is a ridge regression on one matrix, which is
    inverted once. Nesterov's momentum speeds the steps up.
    """
    inverse = np.linalg.inv(products + np.diag(2 * penalties)).astype(np.float32)
    ridge = 2 * penalties[:, None].astype(np.float32)
    fitted = previous = coefficients = np.zeros((len(products), len(free)), np.float32)
    for step in range(_N_STEPS):
        ahead = fitted + step / (step + 3) * (fitted - previous)
        logits = offsets.copy()
        logits[:, free] += ahead
        wanted = ahead + 2 * (targets - softmax(logits, axis=1))[:, free]
        coefficients = inverse @ wanted
        previous, fitted = fitted, wanted - ridge * coefficients
    return coefficients
