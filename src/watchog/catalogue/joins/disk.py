"""Arrays and indexes in temporary files, of which only a window is in memory at a time."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from watchog.model.arrays import Ints, ranks_of, run_starts

WINDOW_BYTES = 1 << 22
RUN_ENTRIES = 1 << 17
"""How many of an index's entries are sorted at once, before the runs are merged."""

_ENTRY = np.dtype([("token", np.int64), ("value", np.int32), ("priority", np.int32)])


class Scratch(ExitStack):
    """Makes arrays in a folder. Their files have no name, so even a kill leaves nothing."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__()
        self._folder = folder

    def array(self, dtype: DTypeLike) -> DiskArray:
        return DiskArray(self.enter_context(tempfile.TemporaryFile(dir=self._folder)), dtype)


class DiskArray:
    """Once nothing more is appended, several threads may read it."""

    def __init__(self, file: IO[bytes], dtype: DTypeLike) -> None:
        self._file, self._dtype, self._length = file, np.dtype(dtype), 0
        self._window = max(WINDOW_BYTES // self._dtype.itemsize, 1)
        self._firsts: list[Any] = []
        """The first value of each window."""

    def __len__(self) -> int:
        return self._length

    def append(self, values: NDArray[Any]) -> None:
        values = np.ascontiguousarray(values, self._dtype.base)
        self._firsts += values[-self._length % self._window :: self._window].tolist()
        self._file.write(values.tobytes())
        self._file.flush()
        self._length += len(values)

    def view(self, start: int, stop: int) -> NDArray[Any]:
        """A slice, which takes memory only where it is read, and only until it is dropped."""
        count, size = min(stop, self._length) - start, self._dtype.itemsize
        if count <= 0:
            return np.zeros(0, self._dtype)
        lead = start * size % mmap.ALLOCATIONGRANULARITY
        length, offset = lead + count * size, start * size - lead
        mapped = mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=offset)
        return np.frombuffer(mapped, self._dtype, count, lead)

    def windows(self) -> Iterator[NDArray[Any]]:
        return (self.view(x, x + self._window) for x in range(0, self._length, self._window))

    def take(self, rows: Ints) -> NDArray[Any]:
        if self._length <= self._window:
            return np.asarray(self.view(0, self._length).take(rows, axis=0))
        found = np.empty(len(rows), self._dtype)
        for start, window, places in self._visit(rows // self._window):
            found[places] = window.take(rows[places] - start, axis=0)
        return found

    def searchsorted(self, values: Ints, side: Literal["left", "right"] = "left") -> Ints:
        if self._length <= self._window:
            return self.view(0, self._length).searchsorted(values, side)
        found = np.empty(len(values), np.int64)
        for start, window, places in self._visit(np.searchsorted(self._firsts[1:], values, side)):
            found[places] = start + window.searchsorted(values[places], side)
        return found

    def _visit(self, numbers: Ints) -> Iterator[tuple[int, NDArray[Any], Ints]]:
        """Each window whose number is given: its start, its values, and where it was asked for."""
        order = np.argsort(numbers.astype(np.min_scalar_type(len(self._firsts))), kind="stable")
        for first, end in pairwise([*np.flatnonzero(run_starts(numbers[order])), len(order)]):
            start = int(numbers[order[first]]) * self._window
            yield start, self.view(start, start + self._window), order[first:end]


class Index:
    """Values filed under tokens: `add` them all, `merge`, then `find` them.

    A token with more than `most` values gives none. With `keep_first` it gives the first `most`,
    in order of priority and then of value.
    """

    def __init__(self, scratch: Scratch, most: int, *, keep_first: bool = False) -> None:
        self._most, self._keep_first = most, keep_first
        self._waiting = [np.zeros(0, _ENTRY)]
        self._runs, self._run_ends = scratch.array(_ENTRY), [0]
        self._samples: list[Ints] = []
        self._tokens, self._values = scratch.array(np.int64), scratch.array(np.int32)

    def add(self, values: Ints, tokens: Ints, priority: int = 0) -> None:
        entries = np.empty(len(values), _ENTRY)
        entries["token"], entries["value"], entries["priority"] = tokens, values, priority
        self._waiting.append(entries)
        if sum(map(len, self._waiting)) >= RUN_ENTRIES:
            self._end_run()

    def merge(self) -> None:
        """A sample sort: each range of tokens is gathered from all the runs, and sorted."""
        self._end_run()
        limits = np.unique(np.sort(np.concatenate(self._samples))[512::512])
        cuts = [
            [start, *start + self._runs.view(start, end)["token"].searchsorted(limits), end]
            for start, end in pairwise(self._run_ends)
        ]
        for starts, ends in pairwise(zip(*cuts, strict=True)):
            pieces = [self._runs.view(*x).copy() for x in zip(starts, ends, strict=True)]
            entries, counts = self._sorted(pieces)
            if self._keep_first:
                entries = entries.compress(ranks_of(counts) < self._most)
            else:
                entries = entries.compress(np.repeat(counts <= self._most, counts))
            self._tokens.append(entries["token"])
            self._values.append(entries["value"])

    def find(self, tokens: Ints) -> tuple[Ints, Ints]:
        """How many values each token has, and the values in turn."""
        starts = self._tokens.searchsorted(tokens)
        counts = self._tokens.searchsorted(tokens, "right") - starts
        return counts, self._values.take(np.repeat(starts, counts) + ranks_of(counts))

    def _end_run(self) -> None:
        entries, counts = self._sorted(self._waiting)
        # One more than the most is enough to show that there are too many.
        entries = entries.compress(ranks_of(counts) <= self._most)
        self._runs.append(entries)
        self._run_ends.append(len(self._runs))
        self._samples.append(entries["token"][:: max(RUN_ENTRIES // 256, 1)].copy())
        self._waiting = [np.zeros(0, _ENTRY)]

    def _sorted(self, pieces: list[NDArray[np.void]]) -> tuple[NDArray[np.void], Ints]:
        """The entries in order, and how many each token has."""
        entries = np.concatenate(pieces, dtype=_ENTRY)
        if self._keep_first:
            entries = entries.take(np.lexsort([entries[x] for x in ("value", "priority", "token")]))
        else:
            entries = entries.take(np.argsort(entries["token"]))
        return entries, np.diff(np.flatnonzero(run_starts(entries["token"])), append=len(entries))
