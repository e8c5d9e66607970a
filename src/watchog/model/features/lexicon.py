"""Headers as programmers write them, spelt out: `CUSTNO` is `customer cust no`."""

import math
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Self

from watchog.headers import header_words

_LETTERS_OR_REST = re.compile(r"[^\W\d]+|\d+")
_SPLIT_LENGTHS = range(4, 40)
_UNKNOWN_COST, _UNKNOWN_LETTER_COST = 7.0, 1.5
"""What a piece that is no known word costs, on the scale of a known one's log rank."""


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
        best: list[tuple[float, int]] = [(0, 0)]
        for end in range(1, len(word) + 1):
            best.append(min((best[i][0] + self._cost(word[i:end]), i) for i in range(end)))
        pieces, end = [], len(word)
        while end:
            pieces.append(word[best[end][1] : end])
            end = best[end][1]
        return pieces[::-1]

    def _cost(self, piece: str) -> float:
        return self._costs.get(piece) or _UNKNOWN_COST + _UNKNOWN_LETTER_COST * len(piece)

    def _spell_out(self, header: str) -> str:
        known = self.spellings
        pieces = (x for w in plain_words(header) for x in ([w] if w in known else self.split(w)))
        return " ".join(known.get(piece, piece) for piece in pieces)


def plain_words(header: str) -> list[str]:
    """In lower case, with numbers apart."""
    return _LETTERS_OR_REST.findall(" ".join(header_words(header)).lower())
