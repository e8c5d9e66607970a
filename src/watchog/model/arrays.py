"""Array types, and helpers for ragged data laid out flat."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def offsets_of(sizes: Ints) -> Ints:
    """Where each group starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)])


def owners_of(sizes: Ints) -> Ints:
    """For each item, the group that it is in."""
    return np.repeat(np.arange(len(sizes)), sizes)


def ranks_of(sizes: Ints) -> Ints:
    """For each item, its place within its group."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)


def remainders[Array: Ints](values: Array, divisor: int) -> Array:
    """As `%`, which numpy does not vectorise as it does `//`."""
    return cast(Array, values - values // divisor * divisor)


def run_starts(values: NDArray[Any]) -> Bools:
    """Where a value differs from the one before it."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def greatest(values: Floats, count: int) -> Ints:
    """The places of each row's few greatest values, in order. This is quicker than sorting."""
    values, rows, places = values.copy(), np.arange(len(values)), []
    for _ in range(min(count, values.shape[1])):
        places.append(values.argmax(axis=1))
        values[rows, places[-1]] = -np.inf
    return np.stack(places, axis=1)


def unit_rows(rows: Any) -> Floats:
    floats = np.asarray(rows, np.float32)
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", floats, floats))
    return floats / np.maximum(lengths, 1e-12)[:, None]
