"""The small models that are fitted without torch: logistic regression, and kernel ridge."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.optimize import Bounds, minimize
from scipy.special import expit, softmax

from watchog.model.arrays import Bools, Floats, Ints, ranks_of

_LEAST_LIKELIHOOD = 1e-6
"""No single example can cost without limit."""
_KERNEL_STEPS = 60


class Fit(NamedTuple):
    weights: Floats
    loss: float
    """Summed over the examples, with the penalty."""


def fit_logistic(
    features: Any,
    is_right: Bools,
    start: Floats,
    penalty: Floats | float,
    *,
    offsets: Floats | float = 0.0,
    least: float = -np.inf,
    log_scale: Bools | bool = False,
) -> Fit:
    """Logistic regression whose weights leave `start` at a cost of `penalty` times the square.

    The logits are `features @ weights + offsets`, and `features`, dense or sparse, has a row for
    each entry of `is_right`. Where that is a vector, each entry is a yes or a no. Where it is a
    matrix, each row is one choice among classes, of which any that is marked will do.

    No weight goes below `least`. Those marked in `log_scale` stay positive, and pay for their
    ratio to `start` and not for their difference.
    """
    origin = np.log(start, where=log_scale, out=np.array(start, np.float64))

    def weights_at(point: Floats) -> Floats:
        return np.exp(point, where=log_scale, out=point.copy())

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        weights, shift = weights_at(point), point - origin
        loss, slopes = _log_loss((features @ weights + offsets).reshape(is_right.shape), is_right)
        gradient = (slopes.ravel() @ features) * np.where(log_scale, weights, 1)
        return loss + float(np.sum(penalty * shift**2)), gradient + 2 * penalty * shift

    best = minimize(
        loss_and_gradient, origin, jac=True, method="L-BFGS-B", bounds=Bounds(least), tol=1e-6
    )
    return Fit(weights_at(best.x), float(best.fun))


def _log_loss(logits: Floats, is_right: Bools) -> tuple[float, Floats]:
    """The total loss, and its slope in each logit."""
    chances = expit(logits) if logits.ndim == 1 else softmax(logits, axis=1)
    if logits.ndim == 1:
        likelihoods = np.where(is_right, chances, 1 - chances)
        slopes = (chances - is_right) * likelihoods
    else:
        likelihoods = (chances * is_right).sum(axis=1, keepdims=True)
        slopes = chances * (likelihoods - is_right)
    likelihoods += _LEAST_LIKELIHOOD
    return float(-np.log(likelihoods).sum()), slopes / likelihoods


class KernelRidge:
    """Ridge regression on a matrix of products between examples, factorised once for any targets.

    It takes time with the cube of the examples: `fair_share` chooses among too many.
    """

    def __init__(self, products: Floats, penalties: Floats | float) -> None:
        matrix = np.array(products, order="F")
        matrix[np.diag_indices(len(matrix))] += penalties
        # Rounding can leave single-precision products short of what Cholesky's method needs.
        self._factors = lu_factor(matrix, overwrite_a=True)

    def coefficients(self, targets: Floats) -> Floats:
        """Such that `products @ coefficients` is near `targets`."""
        targets = targets.astype(self._factors[0].dtype)
        return np.ascontiguousarray(lu_solve(self._factors, targets, check_finite=False))


def fit_kernel_logistic(
    products: Floats, offsets: Floats, free: Ints, targets: Floats, penalties: Floats
) -> Floats:
    """Coefficients such that `products @ coefficients`, added to the `free` columns of `offsets`,
    gives the logits with the least penalised cross-entropy. A smaller penalty weighs an example up.

    The loss curves by at most 1/2, so each step is a kernel ridge regression on the same matrix.
    Nesterov's momentum speeds the steps up.
    """
    ridge = KernelRidge(products, 2 * penalties)
    fitted = previous = coefficients = np.zeros((len(products), len(free)), products.dtype)
    for step in range(_KERNEL_STEPS):
        ahead = fitted + step / (step + 3) * (fitted - previous)
        logits = offsets.copy()
        logits[:, free] += ahead
        wanted = ahead + 2 * (targets - softmax(logits, axis=1))[:, free]
        coefficients = ridge.coefficients(wanted)
        previous, fitted = fitted, wanted - 2 * penalties[:, None] * coefficients
    return coefficients.astype(np.float32)


def fair_share(classes: Ints, limit: int, preferred: Bools | None = None) -> Ints:
    """At most `limit` examples, taken from each class in turn, and `preferred` ones first."""
    chance = np.random.default_rng(0).random(len(classes))
    by_class = np.lexsort((chance if preferred is None else chance - preferred, classes))
    turns = np.argsort(ranks_of(np.bincount(classes)), kind="stable")
    return np.sort(by_class[turns[:limit]])
