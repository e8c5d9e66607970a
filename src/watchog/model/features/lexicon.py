"""Headers as programmers write them, spelt out: `CUSTNO` is `customer cust no`."""

import math
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Self

from watchog.headers import header_words

_LETTERS_OR_REST = re.compile(r"[^\W\d]+|\d+")
_SPLIT_LENGTHS = range(4, 40)
_UNKNOWN_COSTS = [7.0 + 1.5 * length for length in range(_SPLIT_LENGTHS.stop)]
"""What a piece that is no known word costs by its length, on the scale of a word's log rank."""


class Lexicon:
    def __init__(self, spellings: Mapping[str, str]) -> None:
        """`spellings` has the words of headers, commonest first, each with what it stands for."""
        self.spellings = spellings
        # By Zipf's law, this is about minus the log of each word's probability.
        self._costs = {word: math.log(9 * rank) for rank, word in enumerate(spellings, start=1)}
        self.spell_out = lru_cache(maxsize=1 << 16)(self._spell_out)

    @classmethod
    @cache
    def parse(cls, text: str) -> Self:
        entries = (entry.partition("=") for entry in text.split(","))
        return cls({word: spelling or word for word, _, spelling in entries if word})

    def text(self) -> str:
        """The lexicon as a model stores it."""
        return ",".join(x if x == y else f"{x}={y}" for x, y in self.spellings.items())

    def split(self, word: str) -> list[str]:
        """The likeliest words that were run together, by the Viterbi algorithm."""
        if len(word) not in _SPLIT_LENGTHS:
            return [word]
        # For each start of the word: its least cost, and where its last piece then starts.
        best: list[tuple[float, int]] = [(0, 0)]
        cost_of = self._costs.get
        for end in range(1, len(word) + 1):
            costs = [
                before + (cost_of(word[start:end]) or _UNKNOWN_COSTS[end - start])
                for start, (before, _) in enumerate(best)
            ]
            best.append((least := min(costs), costs.index(least)))
        pieces, end = [], len(word)
        while end:
            pieces.append(word[best[end][1] : end])
            end = best[end][1]
        return pieces[::-1]

    def _spell_out(self, header: str) -> str:
        known = self.spellings
        pieces = (x for w in plain_words(header) for x in ([w] if w in known else self.split(w)))
        return " ".join(known.get(piece, piece) for piece in pieces)


def plain_words(header: str) -> list[str]:
    """In lower case, with numbers apart."""
    return _LETTERS_OR_REST.findall(" ".join(header_words(header)).lower())
