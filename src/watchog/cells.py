"""A column as one string of bytes, which RE2 searches in a single pass and in linear time."""

from collections.abc import Iterable, Sequence

import re2

END = "\0"
"""What follows each cell."""


def joined(cells: Sequence[str]) -> str:
    text = END.join(cells) + END if cells else ""
    if text.count(END) == len(cells):
        return text
    return joined([cell.replace(END, " ") for cell in cells])


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


class Patterns[Key]:
    """Many regular expressions that are tried at once, each under a key."""

    def __init__(self, patterns: Iterable[tuple[Key, str]], *, whole: bool = False) -> None:
        self._set = re2.Set.FullMatchSet() if whole else re2.Set.SearchSet()
        self._keys: list[Key] = []
        for key, pattern in patterns:
            self._set.Add(pattern)
            self._keys.append(key)
        self._set.Compile()

    def matching(self, text: bytes) -> list[Key]:
        """The keys of the patterns that match, in the order that they were given."""
        found = self._set.Match(text)
        return [self._keys[number] for number in sorted(found)] if found else []
