"""Rewrite a table as someone else would have saved it, so that a model learns to ignore style."""

import calendar
import random
import re
from collections.abc import Callable
from dataclasses import replace

from watchog.headers import header_words
from watchog.table import Table, is_missing

_CHANCE = 0.3
"""How often each aspect of a table's style changes. Most tables keep most of theirs."""

_MISSING_SPELLINGS = ("", "", "NA", "N/A", "NULL", "null", "NaN", "None", "-", "?", "#N/A", "\\N")
_BOOLEAN_SPELLINGS = (("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"), ("1", "0"))
_NUMBER_MARKS = ((",", ""), (",", ""), (",", "."), (",", " "), (".", ","), (".", ""), (".", "'"))
"""A decimal mark and a thousands separator."""
_DATE_SPELLINGS = (
    "{y}-{m:02}-{d:02}",
    "{y}/{m:02}/{d:02}",
    "{d:02}/{m:02}/{y}",
    "{m:02}/{d:02}/{y}",
    "{m}/{d}/{y}",
    "{m}/{d}/{yy}",
    "{d:02}.{m:02}.{y}",
    "{d}.{m}.{yy}",
    "{d:02}-{m:02}-{y}",
    "{d} {month} {y}",
    "{month} {d}, {y}",
    "{mon} {d}, {y}",
    "{d:02}-{mon}-{y}",
    "{d}-{mon}-{yy}",
)
_MIDNIGHTS = ("", "", "", "", " 00:00:00", " 0:00", " 12:00:00 AM")
_HEADER_STYLES: tuple[Callable[[list[str]], str], ...] = (
    lambda words: "_".join(words).lower(),
    lambda words: "_".join(words).upper(),
    lambda words: "".join(words).lower(),
    lambda words: "".join(words).upper(),
    lambda words: " ".join(words).title(),
    lambda words: " ".join(words).capitalize(),
    lambda words: "".join(map(str.capitalize, words)),
    lambda words: words[0].lower() + "".join(map(str.capitalize, words[1:])),
)

_MONTHS = tuple(calendar.month_name)
_NUMBER = re.compile(
    r"([-+]?[$€£]?)([1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,14}|0)(?:\.(\d+))?( ?%)?", re.ASCII
)
_TIME = r"(?:[T ](?P<time>\d\d?:\d\d.*))?"
_DATES = (
    re.compile(r"(?P<y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)" + _TIME),
    re.compile(r"(?P<m>\d\d?)/(?P<d>\d\d?)/(?P<y>\d{4})" + _TIME),
)
_MIDNIGHT = re.compile(r"00?:00(:00(\.0+)?)?|12:00:00 AM")
_VOWEL = re.compile("[aeiou]", re.IGNORECASE)
_SYMBOLS = frozenset("%#$€£°")
"""Marks that say what a column holds, and that joining a header's words would lose."""

_Rewrite = Callable[[list[str]], list[str] | None]
"""Takes a column's values, and gives them respelt, or None if they are not of its kind."""


def restyle(table: Table, rng: random.Random) -> Table:
    """The same table, with the same labels, in other conventions.

    Letter case, number marks, the spelling of dates, booleans and missing values, and the style of
    headers each change by chance, and for the whole table at once, as they do between real files.
    """
    styles = (_number_style, _date_style, _boolean_style, _letter_case)
    rewrites = [style(rng) for style in styles if rng.random() < _CHANCE]
    missing = rng.choice(_MISSING_SPELLINGS) if rng.random() < _CHANCE else None
    columns, headers = table.columns, table.headers
    if rewrites or missing is not None:
        columns = [_restyle_column(column, rewrites, missing) for column in columns]
    if headers is not None and rng.random() < 2 * _CHANCE:
        headers = _restyle_headers(headers, table.name, rng)
    return replace(table, columns=columns, headers=headers)


def _restyle_headers(headers: list[str], table_name: str, rng: random.Random) -> list[str]:
    join, short_share = rng.choice(_HEADER_STYLES), rng.choice((0, 0, 0.3, 0.6))
    # Some schemas start each header with the table's initials, as in `cu_name`.
    prefix = [table_name[: rng.randint(1, 3)]] if table_name and rng.random() < 0.15 else []

    def restyled(header: str) -> str:
        words = [
            _shortened(x, rng) if rng.random() < short_share else x for x in header_words(header)
        ]
        return join(prefix + words) if words and _SYMBOLS.isdisjoint(header) else header

    return list(map(restyled, headers))


def _shortened(word: str, rng: random.Random) -> str:
    """`customer` as `cust` or `cstmr`."""
    if len(word) < 6 or not word.isascii():
        return word
    return word[: rng.randint(3, 5)] if rng.random() < 0.6 else word[0] + _VOWEL.sub("", word[1:])


def _restyle_column(cells: list[str], rewrites: list[_Rewrite], missing: str | None) -> list[str]:
    rows = [row for row, cell in enumerate(cells) if not is_missing(cell)]
    values = [cells[row] for row in rows]
    for rewrite in rewrites if values else ():
        values = rewrite(values) or values
    restyled = list(cells) if missing is None else [missing] * len(cells)
    for row, value in zip(rows, values, strict=True):
        restyled[row] = value
    return restyled


def _match_all(pattern: re.Pattern[str], values: list[str]) -> list[re.Match[str]]:
    """A match for every value, or none at all."""
    matches = []
    for value in values:
        if not (match := pattern.fullmatch(value)):
            return []
        matches.append(match)
    return matches


def _number_style(rng: random.Random) -> _Rewrite:
    decimal, thousands = rng.choice(_NUMBER_MARKS)

    def spell(before: str, whole: str, fraction: str, after: str) -> str:
        grouped = f"{int(whole.replace(',', '')):,}".replace(",", thousands)
        return before + grouped + (fraction and decimal + fraction) + after

    def rewrite(values: list[str]) -> list[str] | None:
        parts = [match.groups("") for match in _match_all(_NUMBER, values)]
        # Bare whole numbers may be years, postcodes or keys, which nobody groups, even where a
        # data frame has given them a ".0".
        if not any("," in whole or fraction not in ("", "0") for _, whole, fraction, _ in parts):
            return [value.replace(".", decimal) for value in values] if parts else None
        return [spell(*part) for part in parts]

    return rewrite


def _date_style(rng: random.Random) -> _Rewrite:
    spelling, midnight = rng.choice(_DATE_SPELLINGS), rng.choice(_MIDNIGHTS)

    def spell(date: re.Match[str]) -> str:
        y, m, d, time = date["y"], int(date["m"]), int(date["d"]), date["time"]
        day = spelling.format(y=y, yy=y[2:], m=m, d=d, month=_MONTHS[m], mon=_MONTHS[m][:3])
        return f"{day} {time}" if time and not _MIDNIGHT.fullmatch(time) else day + midnight

    def rewrite(values: list[str]) -> list[str] | None:
        for pattern in _DATES:
            dates = _match_all(pattern, values)
            if dates and all(1 <= int(date["m"]) <= 12 for date in dates):
                return [spell(date) for date in dates]
        return None

    return rewrite


def _boolean_style(rng: random.Random) -> _Rewrite:
    yes, no = rng.choice(_BOOLEAN_SPELLINGS)
    # Digits and single letters are left alone: they may be counts, initials or directions.
    spellings = {"true": yes, "yes": yes, "false": no, "no": no}

    def rewrite(values: list[str]) -> list[str] | None:
        if all(value.lower() in spellings for value in values):
            return [spellings[value.lower()] for value in values]
        return None

    return rewrite


def _letter_case(rng: random.Random) -> _Rewrite:
    change = rng.choice((str.upper, str.lower, str.title))
    return lambda values: list(map(change, values))
