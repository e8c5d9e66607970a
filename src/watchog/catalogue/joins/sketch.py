"""What is kept of a table so that its joins can be found when all tables have been read."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from watchog.annotation import Annotation, ColumnAnnotation
from watchog.catalogue.joins.names import parse_header
from watchog.cells import encoded, joined
from watchog.table import MISSING_WORDS, ForeignKey

EMPTY, INTEGER, TEXT = range(3)
N_PROBES = 32
"""How many of a column's values are looked for in a key."""

COLUMN = np.dtype(
    [
        ("position", "<i4"),
        ("is_first", "?"),  # Or is put first, for being the declared key or being named `id`.
        ("kind", "<i1"),
        ("key_rank", "<i1"),  # 1 for the table's likeliest key, and 0 for a column that is no key.
        ("is_identifier", "?"),
        ("type", "<u4"),
        ("n_distinct", "<i4"),
        ("distinct_share", "<f4"),
        ("filled_share", "<f4"),
        ("n_hashes", "<i4"),
        ("hashed_share", "<f4"),  # Of the whole table's values, or 0 where that is not known.
        ("low", "<f8"),  # Of integers, the range. Of text, the range of lengths.
        ("high", "<f8"),
        ("shape", "<u4"),
        ("prefix", "<u4"),
    ]
)

_MOST_KEYS = 4
_MOST_KEY_HASHES = 1024
_LONGEST_VALUE = 100
_UNIQUE_SHARE = 0.95
"""Exports repeat a row now and then."""
_PERSON_TYPES = ("person_name", "given_name", "family_name", "username", "email")
_MISSING = {case(word) for word in MISSING_WORDS for case in (str, str.upper, str.title)} | {"NaN"}
_NO_ID = ("0", "-1")
"""What stands for none in a column of ids, more often than for a row."""
_WORD = re.compile(r"[^\W_]+")
_DIGIT = re.compile(r"\d")


class Sketch(NamedTuple):
    """A dictionary would reverse its hashes, so it is stored only encrypted."""

    name: str
    headers: list[str | None]
    foreign_keys: list[ForeignKey]
    has_people: bool
    columns: NDArray[np.void]
    """A `COLUMN` for each column that could take part in a join."""
    hashes: NDArray[np.uint32]
    """Each column's in turn, starting with its probes."""

    @classmethod
    def of(cls, annotation: Annotation) -> Self:
        table, records, hashed = annotation.table, [], list[str]()
        n_read = max(map(len, table.columns), default=0)
        read_share = n_read / table.n_rows if table.n_rows else float(not table.sampled)
        keys, is_declared = 0, len(table.primary_key) == 1

        def key_order(column: ColumnAnnotation) -> tuple[bool, bool]:
            return (column.index,) != table.primary_key, (column.header or "").lower() != "id"

        for place, column in enumerate(sorted(annotation.columns, key=key_order)):
            if (values := _values(table.columns[column.index], column)) is None:
                continue
            kind, distinct, n_filled, low, high = values
            n_distinct = len(distinct)
            is_key = keys < _MOST_KEYS and (
                (column.index,) == table.primary_key
                or _may_be_key(column, n_distinct, n_read, is_first=not (keys or is_declared))
            )
            keys += is_key
            kept = _spread(distinct, _MOST_KEY_HASHES if is_key else N_PROBES)
            if not is_key and kind == INTEGER and high > 0:
                kept = [value for value in kept if value not in _NO_ID]
            hashed += kept
            shape, prefix = _pattern(kept) if kind == TEXT else (0, 0)
            records.append(
                (
                    column.index,
                    place == 0,
                    kind,
                    keys * is_key,
                    column.is_a("identifier"),
                    crc32(encoded(column.type or "")),
                    n_distinct,
                    n_distinct / (n_filled or 1),
                    n_filled / (n_read or 1),
                    len(kept),
                    read_share * len(kept) / (n_distinct or 1),
                    low,
                    high,
                    shape,
                    prefix,
                )
            )
        hashes = map(crc32, encoded(joined(hashed).lower()).split(b"\0")[:-1])
        types = {y for x in annotation.columns for y in (x.type, *x.broader, *(x.types or ()))}
        return cls(
            table.name,
            [column.header for column in annotation.columns],
            table.foreign_keys,
            not types.isdisjoint(_PERSON_TYPES),
            np.array(records, COLUMN),
            np.fromiter(hashes, "<u4"),
        )

    @classmethod
    def empty(cls) -> Self:
        return cls("", [], [], False, np.zeros(0, COLUMN), np.zeros(0, np.uint32))

    def to_bytes(self) -> bytes:
        head = json.dumps([*self[:4], len(self.columns)]).encode()
        return b"".join([head, b"\n", self.columns.tobytes(), self.hashes.tobytes()])

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        head, _, body = stored.partition(b"\n")
        name, headers, keys, has_people, count = json.loads(head)
        columns = np.frombuffer(body, COLUMN, count)
        hashes = np.frombuffer(body, "<u4", offset=columns.nbytes)
        return cls(name, headers, [ForeignKey(*key) for key in keys], has_people, columns, hashes)


class _Values(NamedTuple):
    kind: int
    distinct: list[str]
    n_filled: int
    low: float = 0
    high: float = 0


def _values(cells: Sequence[str], column: ColumnAnnotation) -> _Values | None:
    """None for a column that no join is made on, such as one of fractions or of prose."""
    if column.data_type in ("boolean", "time", "datetime", "json"):
        return None
    seen: dict[str, Any] = dict.fromkeys(cells)
    n_filled = len(cells)
    for word in _MISSING.intersection(seen):
        n_filled -= cells.count(word)
        del seen[word]
    if not seen:
        return _Values(EMPTY, [], 0)
    try:
        numbers = list(map(float, seen))
    except ValueError:
        lengths = list(map(len, seen))
        if max(lengths) > _LONGEST_VALUE:
            return None
        return _Values(TEXT, list(map(str.strip, seen)), n_filled, min(lengths), max(lengths))
    if not all(map(float.is_integer, numbers)):
        return None
    # pandas writes a column of ids with gaps as 7.0, and a spreadsheet drops the zeros of 007.
    is_plain = column.data_type == "integer"
    distinct = (
        list(seen) if is_plain else [x.strip().partition(".")[0].lstrip("0") or "0" for x in seen]
    )
    low, high = min(numbers), max(numbers)
    if low <= 0 < high:
        low = min(number for number in numbers if number > 0)
    return _Values(INTEGER, distinct, n_filled, low, high)


def _may_be_key(column: ColumnAnnotation, n_distinct: int, n_read: int, is_first: bool) -> bool:
    """In a table of a few rows nearly every column is unique, so its place and name count too."""
    if n_distinct < _UNIQUE_SHARE * n_read:
        return False
    return is_first or column.index < 2 or n_read > 20 or parse_header(column.header or "").is_id


def _spread(values: list[str], most: int) -> list[str]:
    """At most so many values, in an order in which the first few come from all over."""
    if len(values) <= N_PROBES:
        return values
    values = values[:: -(-len(values) // most)]
    step = -(-len(values) // N_PROBES)
    return [value for start in range(step) for value in values[start::step]]


def _pattern(values: list[str]) -> tuple[int, int]:
    """Hashes of the first value's punctuation, and of the letters that the values start with."""
    first, last = values[0].lower(), values[-1].lower()
    start = _DIGIT.split(first, maxsplit=1)[0]
    has_digit = start != first
    shape = _WORD.sub("a", first) + "9" * has_digit
    prefix = start if has_digit and start == _DIGIT.split(last, maxsplit=1)[0] else ""
    return crc32(encoded(shape)), crc32(encoded(prefix))
