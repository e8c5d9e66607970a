"""Hashes in bulk. They are part of the model format: a change makes stored weights meaningless."""

from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Ints, ranks_of, remainders

Hashes = NDArray[np.uint32]

_BASE = np.uint32(0x01000193)
_POWERS = np.cumprod(np.full(256, _BASE), dtype=np.uint32)


def salted(hashes: Ints, family: str) -> Hashes:
    """Scramble hashes, differently for each family of features."""
    mixed = (hashes.astype(np.uint32) ^ np.uint32(crc32(family.encode()))) * np.uint32(0x9E3779B1)
    mixed ^= mixed >> np.uint32(15)
    return mixed * np.uint32(0x85EBCA6B)


def hash_segments(codes: Ints, starts: Ints) -> Hashes:
    """One hash for each stretch of `codes` from a start to the next."""
    if not len(starts):
        return np.zeros(0, np.uint32)
    places = ranks_of(np.diff(starts, append=len(codes)))
    powers = _POWERS.take(remainders(places, len(_POWERS)))
    return np.add.reduceat(codes.astype(np.uint32) * powers, starts, dtype=np.uint32)


def hash_ngrams(codes: Ints, n: int) -> tuple[Ints, Hashes]:
    """Where each n-gram within one text starts, and its hash. Code 0 is a boundary."""
    count = max(len(codes) - n + 1, 0)
    hashes = codes[:count].astype(np.uint32)
    within_text = (codes[:count] != 0) | (codes[1 : count + 1] != 0)
    for step in range(1, n):
        following = codes[step : step + count]
        hashes = hashes * _BASE + following.astype(np.uint32, copy=False)
        if step < n - 1:
            within_text &= following != 0
    starts = np.flatnonzero(within_text)
    return starts, hashes[starts]
