"""The families of sparse features: n-grams, words, shapes and magnitudes."""

from typing import NamedTuple, Self

import numpy as np

from watchog.model.arrays import Bools, Floats, Ints, run_starts
from watchog.model.features.characters import BOUNDARY, LOWER, SYMBOL, Characters
from watchog.model.features.hashing import Hashes, hash_ngrams, hash_segments, salted
from watchog.model.features.numbers import Numbers
from watchog.model.features.statistics import signed_log


class Tokens(NamedTuple):
    """Occurrences of features: the row that each belongs to, and its hash."""

    row: Ints
    hash: Hashes

    def renamed(self, family: str) -> Self:
        return self._replace(hash=salted(self.hash, family))

    def where(self, keep: Bools) -> Self:
        return self._replace(row=self.row[keep], hash=self.hash[keep])


def ngrams(chars: Characters, codes: Ints, n: int, family: str) -> Tokens:
    starts, hashes = hash_ngrams(codes, n)
    return Tokens(chars.group[starts], salted(hashes, family))


def words(chars: Characters) -> Tokens:
    """Runs of letters, and runs of digits."""
    kind = chars.is_letter + 2 * chars.is_digit.view(np.uint8)
    inside = np.flatnonzero(kind)
    starts = np.flatnonzero(run_starts(kind)[inside])
    hashes = hash_segments(chars.codes[inside], starts)
    return Tokens(chars.group[inside[starts]], salted(hashes, "word"))


def whole_texts(chars: Characters, codes: Ints, family: str, keep: Bools | None = None) -> Tokens:
    """One token for each text, from the codes that `keep` marks."""
    starts = chars.starts
    if keep is not None:
        kept = np.flatnonzero(keep)
        codes, starts = codes[kept], np.flatnonzero(run_starts(chars.text[kept]))
    return Tokens(chars.group_of_text, salted(hash_segments(codes, starts), family))


def shapes(chars: Characters, codes: Ints, cased: bool) -> list[Tokens]:
    """`Ab 12-3` as `Aa 9-9`, as `Aa 99-9`, and as trigrams of its classes."""
    classes = chars.classes if cased else np.where(chars.is_letter, LOWER, chars.classes)
    shape = np.where(classes == SYMBOL, codes + SYMBOL, classes)
    is_new = run_starts(shape) | (classes == BOUNDARY)
    family = "cased" if cased else "uncased"
    # Short codes differ in their number of letters, where long texts only vary.
    is_short = (chars.lengths <= 12)[chars.text]
    return [
        whole_texts(chars, shape, f"{family} outline", is_new),
        whole_texts(chars, shape, f"{family} shape", is_new | chars.is_digit | is_short),
        ngrams(chars, shape, 3, f"{family} shape trigram"),
    ]


def magnitudes(chars: Characters, numbers: Numbers) -> list[Tokens]:
    row, size = chars.group_of_text[numbers.text], signed_log(numbers.value)
    return [
        Tokens(row, salted(_bins(size, 2), "coarse magnitude")),
        Tokens(row, salted(_bins(size, 10), "fine magnitude")),
        Tokens(row, salted(numbers.decimals, "decimals")),
    ]


def binned(statistics: Floats, rows: Ints) -> Tokens:
    """Statistics as tokens, which lets a linear model use their ranges."""
    n_statistics = statistics.shape[1]
    bins = _bins(statistics[rows], 5) * n_statistics + np.arange(n_statistics)
    return Tokens(np.repeat(rows, n_statistics), salted(bins.ravel(), "statistic"))


def _bins(values: Floats, per_unit: int) -> Ints:
    return np.ceil(values * per_unit).astype(np.int64)
