"""What the names of columns and tables say about joins, in a form that is compared in bulk."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from watchog.cells import encoded
from watchog.headers import header_words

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
_SIGNATURE_BITS = 512
_LONGEST_NAME = 80


class Name(NamedTuple):
    words: tuple[str, ...]
    """Singular, without accents, numbers, or words such as `id`."""
    id_word: str = ""
    is_glued: bool = False
    """Whether `id_word` was the end of a word, as in `custid`, but also in `paid`."""

    @property
    def is_id(self) -> bool:
        return bool(self.id_word)


@lru_cache(maxsize=1 << 16)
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


def parse_table_name(name: str) -> Name:
    words = _words(name)
    return Name(tuple(map(_singular, [x for x in words if not _IS_TABLE_NOISE(x)] or words)))


def _words(name: str) -> list[str]:
    text = unicodedata.normalize("NFKD", name[:_LONGEST_NAME])
    text = re.sub(r"\d+", " ", re.sub("[\u0300-\u036f]", "", text))
    return [word.casefold() for word in header_words(text)]


def _singular(word: str) -> str:
    return _PLURAL.sub(lambda ending: "y" * (ending[0] == "ies"), word)


def text_hash(text: str) -> int:
    """0 for no text."""
    return crc32(encoded(text))


class Names:
    """Arrays with a row for each name. A set of words or of trigrams is a row of bits."""

    N_WORDS = 4

    def __init__(self, names: list[Name]) -> None:
        def hashes(texts: Iterable[str]) -> NDArray[np.uint32]:
            return np.fromiter(map(text_hash, texts), np.uint32)

        def flags(found: Iterable[object]) -> NDArray[np.bool_]:
            return np.fromiter(map(bool, found), bool)

        stems, phrases = ([mark.join(name.words) for name in names] for mark in ("", " "))
        last_words = [(name.words[::-1] + ("",) * self.N_WORDS)[: self.N_WORDS] for name in names]
        self.stem, self.id_word = hashes(stems), hashes(name.id_word for name in names)
        self.last_words = hashes(x for words in last_words for x in words).reshape(-1, self.N_WORDS)
        self.starts = hashes(x[:3] for xs in last_words for x in xs).reshape(-1, self.N_WORDS)
        self.opening = hashes(stem[:4] for stem in stems)
        self.ending = hashes(stem[-4:] for stem in stems)
        self.initials = hashes("".join(word[0] for word in name.words) for name in names)
        self.words = _signatures(name.words for name in names)
        self.trigrams = _signatures(map(_trigrams, stems))
        self.is_id = self.id_word != 0
        self.is_glued = flags(name.is_glued for name in names)
        self.is_parent = flags(map(_PARENT, phrases))
        self.is_role = flags(map(_ROLE, phrases))
        self.are_people = flags(map(_ARE_PEOPLE, phrases))


def shares(a: NDArray[np.uint64], b: NDArray[np.uint64]) -> NDArray[np.float32]:
    """For pairs of sets, the share of `a` that is in `b`, and that of `b` in `a`."""
    ones = np.ones(a.shape[1], np.float32)
    both, *sizes = (np.bitwise_count(bits).astype(np.float32) @ ones for bits in (a & b, a, b))
    return np.asarray(both / np.maximum(sizes, 1))


def _trigrams(stem: str) -> list[str]:
    return [f"^{stem}$"[start : start + 3] for start in range(len(stem))]


def _signatures(sets: Iterable[Iterable[str]]) -> NDArray[np.uint64]:
    rows = (sum({1 << text_hash(x) % _SIGNATURE_BITS for x in each}) for each in sets)
    packed = b"".join(row.to_bytes(_SIGNATURE_BITS // 8) for row in rows)
    return np.frombuffer(packed, np.uint64).reshape(-1, _SIGNATURE_BITS // 64)
