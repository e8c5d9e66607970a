"""Running the queries (section 3.1 of the paper) on a table."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

from watchog.table import PAGE, Relation
from watchog.wiki.label.distant import Profile
from watchog.wiki.rules import PAGE_SUBJECT, Conditions, Query, compiled

_HEADER_PARTS = re.compile(r" ?[/,&] ?| (?:or|and) ")
_NAME_OF = re.compile(r"^names? of (?:the )?|(?:'s?)? names?$")


class Hit(NamedTuple):
    relation: Relation
    query: str
    page_subject: str | None
    """The entity that a page such as "List of Yale University alumni" is about."""
    ticked: int | None
    """The column whose ticks say in which rows the relation holds."""


class Matcher:
    """Queries, indexed by the headers that they accept."""

    def __init__(self, queries: Iterable[Query]) -> None:
        self.queries = list(queries)
        self._by_pattern: dict[str, list[int]] = defaultdict(list)
        for number, query in enumerate(self.queries):
            self._by_pattern[query.subject].append(number)
        ends = {pattern for query in self.queries for pattern in (query.subject, query.object)}
        self._patterns = frozenset(ends - {PAGE_SUBJECT})

    def hits(self, profile: Profile) -> Iterator[Hit]:
        columns: dict[str, list[int]] = defaultdict(list, {PAGE_SUBJECT: [PAGE]})
        for column, header in enumerate(profile.headers):
            for pattern in _accepting(self._patterns, header):
                columns[pattern].append(column)
        for number in sorted(n for pattern in columns for n in self._by_pattern.get(pattern, ())):
            query = self.queries[number]
            if query.object in columns:
                yield from _run(query, profile, columns[query.subject], columns[query.object])


@lru_cache(maxsize=1 << 16)
def _accepting(patterns: frozenset[str], header: str) -> tuple[str, ...]:
    return tuple({x for part in _parts(header) for x in _accepting_part(patterns, part)})


@lru_cache(maxsize=1 << 16)
def _accepting_part(patterns: frozenset[str], part: str) -> tuple[str, ...]:
    return tuple([pattern for pattern, test in _header_tests(patterns) if test(part)])


@cache
def _header_tests(patterns: frozenset[str]) -> list[tuple[str, Callable[[str], object]]]:
    return [(pattern, _as_header(pattern).fullmatch) for pattern in patterns]


@cache
def _as_header(pattern: str) -> re.Pattern[str]:
    """Tidy headers are in lower case, and matching is several times quicker if case may count."""
    has_capitals = re.search(r"(?<!\\)[A-Z]|[^\0-~]|\\[NUux]", pattern)
    return compiled(f"(?:{pattern})s?" if has_capitals else f"(?-i:(?:{pattern})s?)")


def _run(query: Query, profile: Profile, subjects: list[int], objects: list[int]) -> Iterator[Hit]:
    # The tests run from the cheapest to the dearest, since most queries fail one.
    if subjects == [PAGE] and not _is_of_kind(profile, PAGE, query.subject_kind, ""):
        return
    if objects == [PAGE] and not _is_of_kind(profile, PAGE, query.object_kind, ""):
        return
    if not all(_context_tests(query, profile)):
        return
    ticks = []
    if query.ticked:
        headed = (i for i, header in enumerate(profile.headers) if _accepts(query.ticked, header))
        if not (ticks := list(filter(profile.holds_ticks, headed))):
            return
    value = profile.rules.relations[query.relation].value
    subjects = [
        column
        for column in subjects
        if _is_of_kind(profile, column, query.subject_kind, query.unless.subject_kind)
        and profile.holds_names(column)
    ]
    if not subjects:
        return
    objects = [
        column
        for column in objects
        if _is_of_kind(profile, column, query.object_kind, query.unless.object_kind)
        and (holds_literals(profile, column, value) if value else profile.holds_names(column))
    ]
    if not objects or any(_context_tests(query.unless, profile)):
        return
    title = _find(query.title, profile.texts["title"]) if query.title else None
    page_subject = title.groupdict().get("page") if title else None
    for pair in _pairs(query, subjects, objects):
        if _is_mismatched(query, profile, pair):
            continue
        if query.header and not _has_other_header(query.header, profile, pair):
            continue
        if query.unless.header and _has_other_header(query.unless.header, profile, pair):
            continue
        yield Hit(
            Relation(*pair, query.relation), query.name, page_subject, next(iter(ticks), None)
        )


def _pairs(query: Query, subjects: list[int], objects: list[int]) -> list[tuple[int, int]]:
    pairs = [(s, o) for s in (subjects[:1] if query.first else subjects) for o in objects if s != o]
    if query.object_is:
        return [(s, o) for s, o in pairs if o - s == (1 if query.object_is == "next" else -1)]
    if not query.nearest:
        return pairs
    # For each column at the other end, keep the nearest; of two as near, the left one.
    end = 0 if query.nearest == "subject" else 1
    nearest: dict[int, tuple[int, int]] = {}
    for pair in sorted(pairs, key=lambda pair: (abs(pair[0] - pair[1]), pair[end])):
        nearest.setdefault(pair[1 - end], pair)
    return sorted(nearest.values())


def _is_mismatched(query: Query, profile: Profile, pair: tuple[int, int]) -> bool:
    """Whether a repeated header has led the query astray, as in Winner, Party, Runner-up, Party."""
    if PAGE in pair:
        return False
    # A header that spans several columns counts once.
    headers = [header for header, _ in groupby(profile.headers[min(pair) : max(pair) + 1])]
    if headers[0] == headers[-1]:  # Then only their kinds could tell the two ends apart.
        return not (query.subject_kind or query.object_kind)
    return bool(query.nearest) and not {headers[0], headers[-1]}.isdisjoint(headers[1:-1])


def _context_tests(conditions: Conditions, profile: Profile) -> Iterator[bool]:
    for name, text in profile.texts.items():
        if pattern := getattr(conditions, name):
            yield _find(pattern, text) is not None
    if conditions.cells:
        found = [_find(conditions.cells, row) is not None for row in profile.row_texts]
        yield 2 * sum(found) > len(found)


def _is_of_kind(profile: Profile, column: int, wanted: str, unwanted: str) -> bool:
    if unwanted and profile.is_mostly(column, unwanted):
        return False
    return not wanted or profile.looks_like(column, wanted)


def _has_other_header(pattern: str, profile: Profile, pair: tuple[int, int]) -> bool:
    return any(
        _accepts(pattern, header) for i, header in enumerate(profile.headers) if i not in pair
    )


@lru_cache(maxsize=1 << 17)
def _accepts(pattern: str, header: str) -> bool:
    """Whether the header or a part (`City/Town`, `Name of city`) is the pattern or its plural."""
    return any(map(_as_header(pattern).fullmatch, _parts(header)))


@lru_cache(maxsize=1 << 10)
def _parts(header: str) -> set[str]:
    return {header, _NAME_OF.sub("", header), *_HEADER_PARTS.split(header)}


def _find(pattern: str, text: str) -> re.Match[str] | None:
    return _as_words(pattern).search(text)


@cache
def _as_words(pattern: str) -> re.Pattern[str]:
    return compiled(rf"(?<!\w)(?:{pattern})(?!\w)")


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# Dates such as 03/04/1990 are left alone: the table does not say which number is the month.
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\b",
        rf"\b{_DAY}[ -]{_MONTH}[ ,-]+(?P<year>\d{{4}})\b",
        rf"\b{_MONTH} {_DAY}[ ,]+(?P<year>\d{{4}})\b",
    )
]
_NUMERIC_DATE = re.compile(r"\b\d\d?[./-]\d\d?[./-]\d{4}")
_SCALED = re.compile(r"thousand|million|billion|(?<!\d)000|1[, ]?000|%|density", re.IGNORECASE)
_YEAR = re.compile(r"(?<![\d,.])(?:1\d|20)\d\d(?![\d,]\d|\d|s)")
_COUNT = re.compile(r"[1-9]\d{0,2}(?:[, ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d{1,15}")
_ASIDE = re.compile(r"\([^)]*\)|\[[^\]]*\]|[*†‡]")
_DOUBT = re.compile(r"\b(?:c|ca|circa|about|before|after|or|bce?|tba)\b|\?|\d ?[–/-] ?\d\d\b(?!-)")


def parse_literal(cell: str, value: str) -> str | None:
    """The cell as a `date`, `year` or `count`. None where it holds none, or is unsure."""
    text = " ".join(cell[:200].split())
    if value == "count":
        number = _ASIDE.sub("", text).strip()
        return str(int(re.sub("[, ]", "", number))) if _COUNT.fullmatch(number) else None
    years = set(_YEAR.findall(text))
    if len(years) != 1:
        return None
    if value == "date" and _NUMERIC_DATE.search(text):
        return None
    days = {_iso_date(match) for pattern in _DATES for match in pattern.finditer(text)}
    if _DOUBT.search(re.sub(_DATES[0], "", text.lower())) or None in days or len(days) > 1:
        return None
    return days.pop() if days and value == "date" else str(years.pop())


def datatype(literal: str, value: str) -> str:
    return "integer" if value == "count" else "date" if "-" in literal else "gYear"


def holds_literals(profile: Profile, column: int, value: str) -> bool:
    headers = profile.table.headers
    if column == PAGE or (value == "count" and headers and _SCALED.search(headers[column])):
        return False
    cells = profile.values[column][:50]
    return 2 * sum(parse_literal(cell, value) is not None for cell in cells) > len(cells)


def _iso_date(match: re.Match[str]) -> str | None:
    month = match["month"].lower()
    number = int(month) if month.isdecimal() else _MONTHS.index(month) + 1
    try:
        return date(int(match["year"]), number, int(match["day"])).isoformat()
    except ValueError:
        return None
