"""Dates, years and counts as cells write them, in their XML Schema form."""

import re
from datetime import date

from watchog.table import PAGE
from watchog.wiki.profile import Profile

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
