"""KernelRidgeHead: labelled columns vote for their types by how like they are to the one in hand.

Likeness is a product over the column, its table and its neighbours, so it takes all of them to
match. Networks add those up instead, and so err differently.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Floats, Ints, unit_rows
from watchog.model.layout import Layout
from watchog.table import PAGE

_OWN_WEIGHT = 2.0
"""The table and the neighbours weigh 1 each."""
_PLACE_WEIGHT = 0.3
_N_PLACES = 24
STORED_AS = "precedents."


@dataclass(frozen=True)
class KernelRidgeHead:
    centre: Floats
    """The mean of the training columns' vectors."""
    ordered: NDArray[np.bool_]
    """Whether the order of columns counts."""
    keys: Floats
    votes: Floats
    """What each training column adds to each logit, at full likeness."""
    basis: Floats
    """The few directions in which vectors are compared. Time and size grow with their number."""

    @classmethod
    def stored(cls, tensors: Mapping[str, NDArray[Any]]) -> Self | None:
        parts = {
            name.removeprefix(STORED_AS): value
            for name, value in tensors.items()
            if name.startswith(STORED_AS)
        }
        if not parts:
            return None
        # Formats 2 and 3 compare whole vectors.
        parts.setdefault("basis", np.eye(len(parts["centre"]), dtype=np.float32))
        return cls(**parts)

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {STORED_AS + name: value for name, value in vars(self).items()}

    def logits(self, vectors: Floats, layout: Layout, rows: Ints) -> Floats:
        keys = keys_of((vectors - self.centre) @ self.basis, layout, bool(self.ordered))
        return np.asarray(likeness(keys[rows], self.keys) @ self.votes)


def keys_of(centred: Floats, layout: Layout, ordered: bool) -> Floats:
    """For each row: itself and its table, and where order counts, its neighbours and its place."""
    own = unit_rows(centred) * (layout.column != PAGE)[:, None]
    parts = [_OWN_WEIGHT**0.5 * own, unit_rows(np.add.reduceat(own, layout.pages))[layout.table]]
    if ordered:
        # A page's row is zeros, and lies between every two tables.
        parts.append(unit_rows(np.hstack([np.roll(own, 1, axis=0), np.roll(own, -1, axis=0)])))
        parts.append(_PLACE_WEIGHT**0.5 * np.eye(_N_PLACES)[layout.column.clip(0, _N_PLACES - 1)])
    return np.hstack(parts, dtype=np.float32)


def likeness(some: Floats, others: Floats) -> Floats:
    """A Gaussian kernel."""
    exponents: Floats = some @ others.T
    exponents -= np.square(some).sum(axis=1, keepdims=True) / 2
    exponents -= np.einsum("ij,ij->i", others, others) / 2
    np.exp(exponents, out=exponents)
    return exponents
