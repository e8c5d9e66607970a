"""Coarse kinds of cell. Names and notes give themselves away by not being of their column's."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice, repeat, zip_longest
from statistics import median_low

from watchog.io.sampling import Row
from watchog.table import is_missing, present_values

MISSING, TEXT, NUMBER = "missing", "text", "number"

_KINDS = re.compile(
    r"""(?P<date>(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?)([ T]\d.*)?)
    |(?P<number>[-+−<>~(]?\ ?[$€£¥₹]?\ ?-?[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?\ ?[%$€£*)]?)
    |(?P<flag>true|false|yes|no)
    |(?P<email>[^@\s]++@[^@\s.]++\.\S+)
    |(?P<url>(https?://|www\.)\S+)
    |(?P<setting>(export\ )?[a-z_][\w.-]*+\ ?=.*)""",
    re.VERBOSE | re.IGNORECASE,
)
_DIGITS, _WORDS = re.compile(r"\d+"), re.compile(r"[^\W\d]+( [^\W\d]+)*")
_HASH = re.compile(r"[\da-f-]{16,}", re.IGNORECASE)
_YEAR = re.compile(r"(1[89]|2[01])\d\d")
_NOTE = re.compile(
    r"#.|\*|†|©|//|\(\w\) |\[\w\] |(sources?|notes?|quellen?|fuente|fonte|copyright)\b(?!_)"
    r"|\(\d+ rows?|[^:\d]+:( |$)",
    re.IGNORECASE,
)
_PROFILED_ROWS = 20
_ROWS_BEFORE_GAP = 3
_LONGEST_TYPED = 100


def kind_of(cell: str) -> str:
    """A named kind, or for other cells with digits their shape: A-9 for both X-1 and AB-12."""
    return NUMBER if cell.isdecimal() else _kind_of_start(cell[:_LONGEST_TYPED])


@lru_cache(maxsize=4096)
def _kind_of_start(cell: str) -> str:
    if is_missing(cell):
        return MISSING
    if match := _KINDS.fullmatch(cell):
        return str(match.lastgroup)
    if not _DIGITS.search(cell):
        return TEXT
    return "hash" if _HASH.fullmatch(cell) else _DIGITS.sub("9", _WORDS.sub("A", cell))


def is_year(cell: str) -> bool:
    return len(cell) == 4 and bool(_YEAR.fullmatch(cell))


def is_name(cell: str) -> bool:
    """Whether a cell could name a column, going by the cell alone."""
    return kind_of(cell) not in (NUMBER, "date", "email", "url", "hash") or is_year(cell)


def n_filled(row: Row) -> int:
    return len(row) - row.count("")


def typical_fill(rows: Iterable[Row]) -> int:
    """How many cells a record fills. Full rows count more, or long notes would outvote a table."""
    counts: list[int] = []
    for row in rows:
        count = len(row) - row.count("")
        counts += [count] * min(count, 8)
    return median_low(counts or [0])


def is_marked_as_note(row: Row) -> bool:
    """Whether a row starts as comments, footnotes and `key: value` lines do."""
    return bool(_NOTE.match(next(filter(None, row), "")))


class Column:
    """What one column holds in the first rows of a table. Most columns are never asked."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells

    @property
    def is_full(self) -> bool:
        return bool(self.cells) and all(self.cells)

    @cached_property
    def values(self) -> list[str]:
        return present_values(self.cells)

    @cached_property
    def kinds(self) -> Counter[str]:
        return Counter(map(kind_of, self.values))

    @cached_property
    def is_typed(self) -> bool:
        """Whether plain words would be out of place in it."""
        return bool(self.values) and self.kinds[TEXT] <= 0.25 * len(self.values)

    @cached_property
    def is_strictly_typed(self) -> bool:
        """Whether it holds no words at all, and mostly one kind of value, unlike addresses."""
        if TEXT in map(kind_of, self.cells):
            return False
        return max(self.kinds.values(), default=0) > max(1, len(self.values) / 2)

    def fits(self, cell: str) -> bool:
        """Whether a cell is more than words, and of a kind that is common here."""
        kind = kind_of(cell)
        return kind != TEXT and self.kinds[kind] > 0.2 * len(self.values)

    def clashes(self, cell: str) -> bool:
        """Whether a cell is out of place here."""
        kind = kind_of(cell)
        if kind == MISSING or not self.is_typed or self.fits(cell) or cell in self.values:
            return False
        return kind == TEXT or max(self.kinds.values()) >= 0.8 * len(self.values)


def profile(rows: Iterable[Row], width: int) -> list[Column]:
    """The first `width` columns, judged on the first rows that are not titles or notes."""
    records: list[Row] = []
    for row in rows:
        if any(row):
            records.append(row)
        elif len(records) >= _ROWS_BEFORE_GAP:
            break
        if len(records) == _PROFILED_ROWS:
            break
    is_plain = bool(records) and n_filled(records[-1]) > max(2, max(map(len, records)) / 2)
    half = 0 if is_plain else typical_fill(records) / 2
    while len(records) > 1 and (
        n_filled(records[-1]) <= half
        or (_is_short_note(records[-1]) and not is_marked_as_note(records[0]))
    ):
        records.pop()
    records = [row for row in records if len(row) - row.count("") > 1] or records
    columns = chain(zip_longest(*records, fillvalue=""), repeat(("",) * len(records)))
    return list(map(Column, islice(columns, width)))


def _is_short_note(row: Row) -> bool:
    return n_filled(row) <= 2 and is_marked_as_note(row)
