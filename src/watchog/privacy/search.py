"""Searching every row that was read for personal values, which a column's type cannot show.

A quick pass of RE2 over a column says which detectors could match. For most columns that is none,
and so no validator is run, or even imported.
"""

import html
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from math import inf, lgamma, log, log10
from typing import NamedTuple
from urllib.parse import unquote

import re2

from watchog.cells import END, Patterns, encoded, joined
from watchog.headers import header_words
from watchog.privacy.detectors import BARE, DETECTORS, PASSWORD_NAMES, Detector

_SHORTEST_PASSWORD = 4
_PASSWORD_HEADERS = PASSWORD_NAMES.split("|")
_SURE, _POSSIBLE = 2.5, 1.0
"""Base-10 log-odds."""
_ABOVE_CHANCE = 2.5
"""How many times more values must pass a check than would by chance."""

_AFTER_NAME = r"(?i:[ _-]?(?:number|num|no|nr|is|at|on|me|us)\b\.?){0,3}[^\w\x00]{1,6}?"
_ESCAPES = r"%[2-7][0-9A-Fa-f]|\\u00[2-7][0-9A-Fa-f]|\\[nrt/]|&#x?[0-9A-Fa-f]{2};"
# What shows a match to be part of a decimal, a version, a UUID or a longer run of groups.
_GOES_ON = re.compile(rb"(?<=\w-|\d\.)"), re.compile(rb"-\w|\.\d")
_MORE_GROUPS = re.compile(rb"(?<=\d{4} )|(?<=\+\d )|(?<=\+\d\d )"), re.compile(rb" \d{4}\b(?![-/])")


type Span = tuple[int, int]


class Finding(NamedTuple):
    what: str
    category: str
    n_rows: int
    is_sure: bool
    fills_column: bool
    """Whether most cells are such a value and nothing else, so that it is the column's type."""
    proved_type: str | None = None
    """The column's type, where check digits or the header prove it."""


def find_values(cells: list[str], header: str, known_types: Collection[str] = ()) -> list[Finding]:
    """The surest comes first. `known_types` are the column's own, which are not looked for."""
    text = encoded(joined(cells))
    fired = _fired(text)
    if not fired:
        return []
    if _ESCAPES in fired:
        text = encoded(re.sub(_ESCAPES, _unescaped, text.decode()))
        fired = _fired(text)
    in_text = _names().matching(text)
    in_header = _names().matching(encoded(" ".join(header_words(header))))
    best: dict[str, tuple[float, Detector]] = {}
    spans_of: dict[str, set[Span]] = defaultdict(set)
    for detector in (x for key in fired for x in _by_pattern().get(key, ())):
        if detector.type in known_types:
            continue
        is_named = detector.names in in_text, detector.names in in_header
        for odds, spans in _search(detector, text, *is_named):
            if odds >= _POSSIBLE and spans:
                spans_of[detector.what].update(spans)
                if odds > best.get(detector.what, (0,))[0]:
                    best[detector.what] = odds, detector

    findings, explained = [], set[Span]()
    for odds, detector in sorted(best.values(), key=lambda each: -each[0]):
        if not spans_of[detector.what] <= explained:
            explained |= spans_of[detector.what]
            n_rows, n_filled = count_rows(text.decode("latin-1"), spans_of[detector.what])
            fills_column = 2 * n_filled > len(cells) - cells.count("")
            findings.append(_finding(detector, odds, n_rows, fills_column))
    return findings


def find_passwords(cells: list[str], header: str) -> list[Finding]:
    """People's passwords look like words or user names, so the header alone can tell."""
    words = header_words(header)
    if not words or words[-1].lower() not in _PASSWORD_HEADERS:
        return []
    found = [cell for cell in cells if len(cell) >= _SHORTEST_PASSWORD and not {" ", "/"} & {*cell}]
    if len(set(found)) < 3 or 2 * len(found) <= len(cells) - cells.count(""):
        return []
    return [Finding("a password", "credential", len(found), True, True, "password")]


def _finding(detector: Detector, odds: float, n_rows: int, fills_column: bool) -> Finding:
    is_sure = odds >= _SURE and detector.is_conclusive
    # A firm's own references can have any form, so a column of ids takes a check digit to be sure.
    if fills_column and detector.category == "government_id" and not detector.chance:
        is_sure = False
    proved_type = detector.type if is_sure and fills_column and detector.chance else None
    return Finding(detector.what, detector.category, n_rows, is_sure, fills_column, proved_type)


def _search(
    detector: Detector, text: bytes, is_named_in_text: bool, is_named_in_header: bool
) -> Iterator[tuple[float, list[Span]]]:
    """Groups of matches, each with the log-odds that they are real."""
    if is_named_in_header:
        # A header may name something else, as `mobile_app_id` does, so it takes a check to be sure.
        odds = max(_SURE if detector.chance else _POSSIBLE, detector.odds or 0)
        yield from _judged(detector, text, list(_matches(detector, text)), odds)
        return
    if is_named_in_text:
        yield from _judged(detector, text, list(_matches(detector, text, named=True)), _SURE)
    if detector.odds is not None:
        evidence, spans = _checked(detector, text, _matches(detector, text))
        # The numbers of firms, accounts and parcels share their lengths and checks with people's.
        yield min(detector.odds + evidence, _POSSIBLE if detector.odds == BARE else inf), spans


def _judged(
    detector: Detector, text: bytes, named: list[Span], odds: float
) -> Iterator[tuple[float, list[Span]]]:
    """A number that is named as an id, and has its form, is worth a look even if it fails."""
    evidence, passed = _checked(detector, text, iter(named))
    is_proved = odds + evidence >= _POSSIBLE or not detector.chance
    yield (odds + evidence, passed) if is_proved else (_POSSIBLE, named)


def _matches(detector: Detector, text: bytes, *, named: bool = False) -> Iterator[Span]:
    for match in _compiled(detector, named).finditer(text):
        start, end = match.span(1)
        edges = [_GOES_ON, _MORE_GROUPS][: 1 + (b" " in text[start:end])] * detector.stands_alone
        if not any(before.match(text, start) or after.match(text, end) for before, after in edges):
            yield start, end


def _checked(detector: Detector, text: bytes, spans: Iterator[Span]) -> tuple[float, list[Span]]:
    """The evidence that the detector's check gives, and the matches that pass it."""
    check, chance = detector.check, detector.chance
    passes: dict[bytes, bool] = {}
    passed, n_passed = [], 0
    for start, end in spans:
        if (value := text[start:end]) not in passes:
            passes[value] = check is None or check(value.decode())
            n_passed += passes[value]
            by_chance = len(passes) * (chance or 0)
            if by_chance >= 1 and n_passed < _ABOVE_CHANCE * by_chance:
                return -inf, []
        if passes[value]:
            passed.append((start, end))
    if not passed:
        return -inf, []
    return (0 if chance is None else bayes_factor(n_passed, len(passes), chance)), passed


def bayes_factor(n_passed: int, n: int, chance: float) -> float:
    """In base-10 logs, how much better some unknown share explains the passes than chance does."""
    n_failed = n - n_passed
    any_share = (lgamma(n_passed + 1) + lgamma(n_failed + 1) - lgamma(n + 2)) / log(10)
    return any_share - n_passed * log10(chance) - n_failed * log10(1 - chance)


def count_rows(text: str, spans: Iterable[Span]) -> tuple[int, int]:
    """How many cells the spans lie in, and how many of those they fill."""
    n_rows, n_filled, cell_end = 0, 0, -1
    for start, end in sorted(spans):
        if start > cell_end:
            cell_end = text.find(END, start)
            n_rows += 1
            n_filled += end == cell_end and text[start - 1] == END
    return n_rows, n_filled


def _unescaped(match: re.Match[str]) -> str:
    """What an escape of a URL, JSON or XML stands for."""
    escape = match[0].replace("\\u00", "%").replace("\\/", "/")
    return " " if escape[0] == "\\" else html.unescape(unquote(escape))


def _as_words(names: str) -> str:
    return rf"(?:^|[^A-Za-z])(?i:{names.replace(' ', '[ _-]?')})"


def _alone(detector: Detector) -> str:
    if detector.stands_alone:
        return rf"(?:^|[^\w+])({detector.pattern})\b"
    return f"({detector.pattern})"


@cache
def _compiled(detector: Detector, named: bool) -> re2._Regexp:
    if named:
        return re2.compile(
            rf"{_as_words(detector.names)}{_AFTER_NAME}({detector.pattern})\b".encode()
        )
    return re2.compile(_alone(detector).encode())


@cache
def _by_pattern() -> dict[str, list[Detector]]:
    detectors = defaultdict(list)
    for detector in DETECTORS:
        detectors[_alone(detector)].append(detector)
    return dict(detectors)


def _fired(text: bytes) -> list[str]:
    alone, anywhere = _filters()
    return alone.matching(text) + anywhere.matching(text)


@cache
def _filters() -> tuple[Patterns[str], Patterns[str]]:
    """RE2 works out each state as it meets it, and two small automata have fewer than one large."""
    alone = {_alone(x): x.stands_alone for x in DETECTORS} | {_ESCAPES: False}
    return Patterns((x, x) for x in alone if alone[x]), Patterns(
        (x, x) for x in alone if not alone[x]
    )


@cache
def _names() -> Patterns[str]:
    names = dict.fromkeys(detector.names for detector in DETECTORS if detector.names)
    return Patterns((x, rf"{_as_words(x)}(?:[^a-z]|$)") for x in names)
