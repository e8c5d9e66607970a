"""Which tables belong together: those of one database, workbook or folder."""

from array import array

import numpy as np

from watchog.model.arrays import Bools, Ints

_MIXED = -1
"""In place of a layout, which is a hash and so is never this."""


class Groups:
    """A table's group is the nearest file, database or folder that also holds a different table."""

    def __init__(self) -> None:
        self._numbers, self._parents, self._layouts = {"": 0}, array("q", [0]), array("q", [_MIXED])
        self._of_tables = array("q")

    def add(self, place: str, layout: int) -> None:
        """`place` is a path or a URL with any `#part`. Tables with one `layout` are alike."""
        number = self._number(_container(place), layout)
        self._of_tables.append(number)
        while self._layouts[number] != _MIXED:
            if self._layouts[number] != layout:
                self._layouts[number] = _MIXED
            number = self._parents[number]

    def of_tables(self) -> Ints:
        groups = np.arange(len(self._parents))
        for number, layout in enumerate(self._layouts):
            if layout != _MIXED:
                groups[number] = groups[self._parents[number]]
        return groups[self._of_tables]

    def _number(self, container: str, layout: int) -> int:
        new = []
        while container not in self._numbers:
            new.append(container)
            container = _container(container)
        number = self._numbers[container]
        for container in reversed(new):
            self._parents.append(number)
            self._layouts.append(layout)
            number = self._numbers[container] = len(self._numbers)
        return number


def have_prefixes(groups: Ints, phrases: Ints, first_words: Ints) -> Bools:
    """A word that starts several tables' names, and is none's, is a module's: `crm_contact`.

    Each table is given by its group, and hashes of its name and of that name's first word.
    """
    names, starts = groups << 32 | phrases, groups << 32 | first_words
    distinct, firsts = np.unique(names, return_index=True)
    words, counts = np.unique_counts(starts[firsts])
    return np.isin(starts, np.setdiff1d(words[counts > 1], distinct))


def _container(place: str) -> str:
    return place[: max(0, *map(place.rfind, "#/\\"))]
