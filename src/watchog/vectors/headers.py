"""A collection's headers as numbers, with one number for all the spellings of a name."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from watchog.model.arrays import Ints

NO_NAME = -1

_PUNCTUATION = re.compile(r"[\W_]+")
_PLACEHOLDER = re.compile(r"(col|column|field|unnamed|var|attribute|v)?\d*")


def header_name(header: str) -> str:
    """What a header's spellings share, or nothing for one such as `col1` or `Unnamed: 0`."""
    name = _PUNCTUATION.sub("", header.casefold()) or header.strip()
    return "" if _PLACEHOLDER.fullmatch(name) else name


class Headers:
    def __init__(self, headers: Sequence[str], owners: Ints) -> None:
        self._numbers: dict[str, int] = {}
        self.spellings: list[str] = []
        """Each name as it is most often written."""
        numbers = {}
        for header, _ in Counter(headers).most_common():
            if name := header_name(header):
                numbers[header] = self._numbers.setdefault(name, len(self.spellings))
                if numbers[header] == len(self.spellings):
                    self.spellings.append(header.strip())
        names = np.array([numbers.get(header, NO_NAME) for header in headers])
        _, firsts = np.unique(owners * (len(self.spellings) + 1) + names, return_index=True)
        self.names = np.full(len(names), NO_NAME)
        """Each column's name. Where a table repeats one, only the first column has it."""
        self.names[firsts] = names[firsts]

    def number(self, header: str) -> int:
        return self._numbers.get(header_name(header), NO_NAME)
