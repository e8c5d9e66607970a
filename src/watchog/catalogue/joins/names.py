"""What the names of columns and tables say about joins, in a form that is compared in bulk."""

import re
import struct
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from watchog.cells import encoded
from watchog.headers import header_words
from watchog.model.arrays import Floats, Ints

_IS_ID_WORD = re.compile(
    "id|identifier|uuid|guid|key|fk|pk|sk|ref|code|cd|cod|codigo|no|nr|num|number|nummer|numero|编号"
).fullmatch
_GLUED_ID = re.compile(r"(.+?)(u?u?id|key|code|no|nr|num|number|nummer|编号)").fullmatch
_IS_TABLE_NOISE = re.compile(
    r"tbl?|table|dim|fa?ct|stg|raw|ref|lkp|export|data|all|[a-z]"
).fullmatch
_PARENT = re.compile(
    "parent|manager|mgr|supervisor|boss|report to|prev|next|original|root|repl(y|ace)|superior"
    "|successor|predecessor|refer|mentor|vorgesetzt|ubergeordnet|padre"
).search
_PEOPLE = (
    "user|employee|staff|person|people|personnel|member|agent|admin|worker|operator"
    "|mitarbeiter|benutzer|usuario|empleado|utilisateur|employe"
)
_ARE_PEOPLE = re.compile(f"({_PEOPLE})( account| member| profile)?$").search
_ROLE = re.compile(
    rf"\b(by|von|par|por|assigned to|report to|rep|mgr|lead|head|{_PEOPLE}|owner|author|assignee"
    "|manager|supervisor|creator|(approv|review|request|report|send|updat|modifi|offic)er|recipient"
    "|editor|actor|salesperson)$"
).search
_PLURAL = re.compile(r"(?<=...)(ies|(?<=ss|ch|sh|us)es|(?<=x)es|(?<![su])s)$")
_ACCENT, _NUMBER = re.compile("[\u0300-\u036f]"), re.compile(r"\d+")
_SIGNATURE_BITS = 512
_LONGEST_NAME = 80
_N_WORDS = 4
_CACHED_NAMES = 1 << 14

_HASHES = ("phrase", "stem", "id_word", "opening", "ending", "initials")
_FLAGS = ("is_glued", "is_parent", "is_role", "are_people")
NAME = np.dtype(
    [
        *((field, "<u4") for field in _HASHES),
        *((field, "<u4", _N_WORDS) for field in ("last_words", "starts")),
        *((field, "?") for field in _FLAGS),
        *((field, "<u8", _SIGNATURE_BITS // 64) for field in ("words", "trigrams")),
    ]
)
"""Texts are hashes here, and a set of words or of trigrams is a row of bits."""
_pack = struct.Struct(f"<{len(_HASHES) + 2 * _N_WORDS}I{len(_FLAGS)}?").pack


class Name(NamedTuple):
    words: tuple[str, ...]
    """Singular, without accents, numbers, or words such as `id`."""
    id_word: str = ""
    is_glued: bool = False
    """Whether `id_word` was the end of a word, as in `custid`, but also in `paid`."""

    @property
    def is_id(self) -> bool:
        return bool(self.id_word)


@lru_cache(_CACHED_NAMES)
def parse_header(header: str) -> Name:
    words = _words(header)
    if ids := list(filter(_IS_ID_WORD, words)):
        # In `gl_code_id` only the last says that this is an id.
        words.reverse()
        words.remove(ids[-1])
        return Name(tuple(map(_singular, reversed(words))), ids[-1])
    if words and (glued := _GLUED_ID(words[-1])):
        return Name(tuple(map(_singular, [*words[:-1], glued[1]])), glued[2], is_glued=True)
    return Name(tuple(map(_singular, words)))


@lru_cache(_CACHED_NAMES)
def parse_table_name(name: str) -> Name:
    words = _words(name)
    return Name(tuple(map(_singular, [x for x in words if not _IS_TABLE_NOISE(x)] or words)))


def _words(name: str) -> list[str]:
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", name[:_LONGEST_NAME]))
    return [word.casefold() for word in header_words(_NUMBER.sub(" ", text))]


def _singular(word: str) -> str:
    return _PLURAL.sub(lambda x: "y" * (x[0] == "ies"), word) if word.endswith("s") else word


@lru_cache(_CACHED_NAMES)
def text_hash(text: str) -> int:
    """0 for no text."""
    return crc32(encoded(text))


@lru_cache(_CACHED_NAMES)
def packed(name: Name) -> bytes:
    """As a `NAME`."""
    words = name.words
    stem, phrase, initials = "".join(words), " ".join(words), "".join([x[0] for x in words])
    last = (words[::-1] + ("",) * _N_WORDS)[:_N_WORDS]
    texts = phrase, stem, name.id_word, stem[:4], stem[-4:], initials, *last, *(x[:3] for x in last)
    flags = name.is_glued, _PARENT(phrase), _ROLE(phrase), _ARE_PEOPLE(phrase)
    marked = f"^{stem}$"
    trigrams = [marked[start : start + 3] for start in range(len(stem))]
    return _pack(*map(text_hash, texts), *flags) + _signature(words) + _signature(trigrams)


class Names:
    """The fields of some `NAME`s, each as an array with a row for each name."""

    def __init__(self, names: bytes) -> None:
        self._records = np.frombuffer(names, NAME)

    def __getattr__(self, field: str) -> NDArray[Any]:
        setattr(self, field, values := np.ascontiguousarray(self._records[field]))
        return values

    @cached_property
    def words(self) -> Sets:
        return Sets(self._records["words"])

    @cached_property
    def trigrams(self) -> Sets:
        return Sets(self._records["trigrams"])

    @cached_property
    def is_id(self) -> NDArray[np.bool_]:
        return np.asarray(self.id_word != 0)


class Sets:
    """Rows of bits."""

    def __init__(self, bits: NDArray[np.uint64]) -> None:
        self._bits = np.ascontiguousarray(bits)
        self._sizes = np.maximum(_count(self._bits), 1)

    def shares(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        """For pairs of rows, the share of `a` that is in `b`, and that of `b` in `a`."""
        both = self._bits.take(a, axis=0)
        n_shared = _count(np.bitwise_and(both, self._bits.take(b, axis=0), out=both))
        return n_shared / self._sizes[a], n_shared / self._sizes[b]

    def likeness(self, a: Ints, b: Ints) -> Floats:
        return np.asarray(np.add(*self.shares(a, b)) / 2)

    def covered(self, rows: Ints, a: Ints, b: Ints) -> Floats:
        """The share of each row that is in `a` or in `b`."""
        own, first, second = (self._bits.take(x, axis=0) for x in (rows, a, b))
        return np.asarray(_count(own & (first | second)) / self._sizes[rows])


def _count(bits: NDArray[np.uint64]) -> Floats:
    counts = np.bitwise_count(bits).astype(np.float32)
    return np.asarray(counts @ np.ones(bits.shape[1], np.float32))


def _signature(texts: Iterable[str]) -> bytes:
    return sum({*map(_bit, texts)}).to_bytes(_SIGNATURE_BITS // 8)


@lru_cache(_CACHED_NAMES)
def _bit(text: str) -> int:
    return 1 << text_hash(text) % _SIGNATURE_BITS
