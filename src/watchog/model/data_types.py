"""How a column's values are stored: its data type, and the pattern of its dates and times."""

import json
import re
from collections.abc import Container, Iterator
from functools import cache, lru_cache
from itertools import islice, product

import re2

from watchog.annotation import DataType
from watchog.cells import Patterns, encoded, joined
from watchog.table import MISSING_WORDS, is_missing

# The first that matches the start of a declared type counts. These are the names of SQL's
# dialects, Arrow, Avro, Delta and Iceberg.
_DECLARED: dict[DataType, str] = {
    "json": r"jsonb?\b|variant|object|struct|map|record|array|(large_|fixed_size_)?list|.*\[\d*\]$",
    "boolean": r"bool|bit(\(1\))?$|tinyint\(1\)",
    "datetime": r"(small|local-)?(datetime|timestamp)",
    "date": r"date(32|64)?\b",
    "time": r"time(tz|32|64)?\b",
    "integer": r"(unsigned )?u?(tiny|small|medium|big|huge)?(int|integer|serial)\d*\b"
    r"|(long|short|byte|year)$|(decimal|numeric|number)\(\d+(, ?0)?\)",
    "decimal": r"decimal|numeric|number|(half|binary_)?(float|double)|real|(small)?money",
    "binary": r"(tiny|medium|long)?blob|bytea|bytes|(var|large_|fixed_size_)?binary|fixed|raw",
    "text": r".*(char|text|string|clob|utf8)|enum|uuid|uniqueidentifier|xml",
}

_FIELDS = {
    "%Y": r"[12]\d\d\d|9999|0001",
    "%y": r"\d\d",
    "%m": r"0?[1-9]|1[0-2]",
    "%d": r"0?[1-9]|[12]\d|3[01]",
    "%b": "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
    "%B": "january|february|march|april|may|june|july|august|september|october|november|december",
    "%a": "mon|tue|wed|thu|fri|sat|sun",
    "%A": "(mon|tues|wednes|thurs|fri|satur|sun)day",
    "%H": r"[01]?\d|2[0-3]",
    "%I": r"0?[1-9]|1[0-2]",
    "%M": r"[0-5]\d",
    "%S": r"[0-5]\d",
    "%f": r"\d{1,6}",
    "%p": "[ap]m",
    "%z": r"z|[+-]\d\d:?\d\d",
    "%Z": "utc|gmt",
}
_DAYS = [
    *(
        mark.join(order)
        for mark in "-/."
        for order in (("%Y", "%m", "%d"), *product(["%d"], ["%m", "%b"], ["%Y", "%y"]))
    ),
    *("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y", "%m.%d.%Y", "%y-%m-%d", "%d%b%Y"),
    *("%d %b %Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%a %b %d %Y"),
    *("%d %B %Y", "%B %d, %Y", "%B %d %Y", "%A, %B %d, %Y", "%A, %d %B %Y", "%Y年%m月%d日"),
]
_CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H:%M:%S,%f"]
_CLOCKS += [f"%I:%M{seconds}{space}%p" for seconds in ("", ":%S") for space in (" ", "")]
_TIMES = [clock + zone for clock in _CLOCKS for zone in ("", "%z", " %z", " %Z")]
_BETWEEN = (" ", "T", ", ", ":")
_COMPACT: dict[str, DataType] = {
    "%Y%m%d": "date",
    **dict.fromkeys(["%Y%m%d%H%M", "%Y%m%d%H%M%S"], "datetime"),
    **dict.fromkeys(["%Y%m%dT%H%M%S", "%Y%m%dT%H%M%S%z"], "datetime"),
}
_ENOUGH_COMPACT_DATES = 5
"""So many different numbers are not all dates by chance."""

_DAY = (
    r"(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?"
    r"|([a-z]{3,9},? )?(\d\d?[-/. ]?[a-z]{3,9}[-/. ]?|[a-z]{3,9} \d\d?,? )\d\d(\d\d)?)"
)
_TIME = r"([01]?\d|2[0-3]):[0-5]\d(:[0-6]\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|gmt|[+-]\d\d(:?\d\d)?))?"
# A leading zero or plus sign would be lost in a number, so codes and phone numbers are text.
_WHOLE = r"-?(0|[1-9]\d*)"
_SEEN = {
    "compact": r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(t?\d{4}(\d\d)?z?)?",
    "integer": _WHOLE,
    "decimal": rf"({_WHOLE}(\.\d*)?|-?\.\d+)(e[-+]?\d{{1,3}})?|-?inf(inity)?",
    "boolean": "true|false",
    "flag": "true|false|yes|no|[tfyn]",
    "date": _DAY,
    "time": _TIME,
    "datetime": f"{_DAY}(({'|'.join(_BETWEEN)}){_TIME})?",
    "json": r"\{[^\x00]*\}|\[[^\x00]*\]",
    "binary": r"(0|\\)x([\da-f][\da-f]){8,}",
}
_PARSED_VALUES = 3
_DAY_AND_TIME = re.compile(rf"{_DAY}({'|'.join(_BETWEEN)})(?P<time>{_TIME})", re.IGNORECASE)

type Storage = tuple[DataType | None, str | None]
_TEXT: Storage = "text", None


def storage_of(cells: list[str], declared_type: str, types: Container[str | None]) -> Storage:
    """The data type and the format. The column's semantic types settle what its text cannot."""
    declared = _declared(declared_type) if declared_type else None
    if declared not in (None, "text", "date", "time", "datetime"):
        return declared, None
    seen, format_ = _seen(cells, types)
    # The readers write the dates and times of a typed source in ISO 8601, whatever it holds.
    is_typed = declared not in (None, "text") and (format_ or "").startswith(("%Y-%m-%d", "%H"))
    return declared or seen, None if is_typed else format_


@lru_cache(maxsize=1024)
def _declared(declared_type: str) -> DataType | None:
    name = declared_type.strip().lower()[:200]
    return next((kind for kind, pattern in _DECLARED.items() if re.match(pattern, name)), None)


def _seen(cells: list[str], types: Container[str | None]) -> Storage:
    text = encoded(joined(cells))
    kinds = _kinds().matching(text)
    if not kinds:
        return _TEXT
    if len(kinds) == len(_SEEN):
        return None, None
    values = (cell.strip() for cell in cells if not is_missing(cell))
    if "compact" in kinds and ("date" in types or len(set(cells)) >= _ENOUGH_COMPACT_DATES):
        for format_, data_type in _COMPACT.items():
            if _whole_column(format_).matching(text):
                return data_type, format_
    for kind in kinds:
        match kind:
            case "integer" | "decimal" | "boolean" | "binary":
                return kind, None
            case "flag" if "boolean" in types:
                return "boolean", None
            case "json" if all(map(_is_json, islice(values, _PARSED_VALUES))):
                return "json", None
            case "date" | "time" | "datetime" if "version" not in types:
                return _temporal(kind, next(values, ""), text)
    return _TEXT


def _temporal(kind: DataType, first: str, text: bytes) -> Storage:
    fitting = [x for x in _formats_of(first) if _whole_column(x).matching(text)]
    if len({x.replace("%B", "%b") for x in fitting}) == 1:
        return kind, fitting[0]
    # Either the rows leave the order of day and month open, or they are written in several ways.
    return (kind, None) if fitting or kind != "date" or _are_all_days(text) else _TEXT


def _formats_of(value: str) -> Iterator[str]:
    """The formats that fit one value."""
    if parts := _DAY_AND_TIME.fullmatch(value):
        between = parts.re.groupindex["time"] - 1
        days = _single_values().matching(encoded(value[: parts.start(between)]))
        times = _single_values().matching(encoded(parts["time"]))
        return map(parts[between].join, product(days, times))
    return iter(_single_values().matching(encoded(value)))


def _are_all_days(text: bytes) -> bool:
    return all(
        _single_values().matching(cell.strip()) or is_missing(cell.decode())
        for cell in set(text.split(b"\0"))
    )


def _is_json(value: str) -> bool:
    try:
        json.loads(value)
    except ValueError, RecursionError:
        return False
    return True


def _every_cell(pattern: str) -> str:
    missing = "|".join(map(re2.escape, sorted(MISSING_WORDS)))
    return rf"(?i)(\s*({pattern}|{missing})\s*\x00)*"


def _as_pattern(format_: str) -> str:
    pieces = re.findall("%.|.", format_)
    if format_ in _COMPACT:
        return "".join(f"({_FIELDS[x].replace('?', '')})" if x in _FIELDS else x for x in pieces)
    return "".join(f"({_FIELDS[x]})" if x in _FIELDS else re2.escape(x) for x in pieces)


@cache
def _kinds() -> Patterns[str]:
    return Patterns(((kind, _every_cell(pattern)) for kind, pattern in _SEEN.items()), whole=True)


@cache
def _single_values() -> Patterns[str]:
    return Patterns(((x, f"(?i){_as_pattern(x)}") for x in _DAYS + _TIMES), whole=True)


@lru_cache(maxsize=256)
def _whole_column(format_: str) -> Patterns[str]:
    return Patterns([(format_, _every_cell(_as_pattern(format_)))], whole=True)
