"""Many texts as one array of code points, so that numpy does the per-character work."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from watchog.model.arrays import Ints, offsets_of, owners_of

BOUNDARY, DIGIT, UPPER, LOWER, SPACE, SYMBOL = range(6)
"""Character classes. Letters of scripts without case count as lower case."""

_PLANE = 1 << 16
_CASED_SCRIPTS_END = 0x2000


def _lookup_tables() -> tuple[Ints, Ints]:
    codes = np.arange(_PLANE, dtype=np.uint32)
    glyphs = codes.view("U1")
    classes = np.full(_PLANE, SYMBOL, np.uint8)
    classes[np.strings.isalpha(glyphs)] = LOWER
    classes[np.strings.isupper(glyphs)] = UPPER
    classes[np.strings.isspace(glyphs)] = SPACE
    classes[ord("0") : ord("9") + 1] = DIGIT
    classes[0] = BOUNDARY
    folded = codes.copy()
    folded[:_CASED_SCRIPTS_END] = np.strings.lower(glyphs[:_CASED_SCRIPTS_END]).view(np.uint32)
    folded[classes == SPACE] = ord(" ")
    folded[[ord("−"), ord("–")]] = ord("-")
    return classes, folded


_CLASSES, _FOLDED = _lookup_tables()


class Characters:
    """The texts of many groups (the cells of many columns), each text closed by two boundaries.

    A text owns the boundary before it and the one after it, which mark its ends in n-grams.
    """

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        texts = list(chain.from_iterable(groups))
        self.n_groups = len(groups)
        self.group_sizes = np.fromiter(map(len, groups), np.int64, len(groups))
        self.group_of_text = owners_of(self.group_sizes)
        self.lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        offsets = offsets_of(self.lengths + 2)
        self.starts = offsets[:-1]
        self.text = owners_of(self.lengths + 2)
        self.group = self.group_of_text[self.text]

        joined = f" {'  '.join(texts)} " if texts else ""
        codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        codes = codes.clip(1, _PLANE - 1).astype(np.intp)
        codes[self.starts] = codes[offsets[1:] - 1] = 0
        self.classes = _CLASSES.take(codes)
        self.codes = _FOLDED.take(codes)
        """Lower case, with one kind of space and of dash."""
        self.is_digit = self.classes == DIGIT
        self.is_letter = (self.classes == LOWER) | (self.classes == UPPER)
