"""Checks that a column's values look as its label says they should."""

import re
from collections.abc import Callable
from functools import cache

import pycountry

from recipe.vocabulary import read_toml

MOST = 0.8
"""The share of a column's values that must pass a check."""

_COUNTRY_ALIASES = (
    *("England", "Scotland", "Wales", "Northern Ireland", "Great Britain", "UK", "Russia"),
    *("Turkey", "Soviet Union", "West Germany", "East Germany", "Yugoslavia", "Czechoslovakia"),
    *("Republic of Ireland", "Ivory Coast", "Chinese Taipei", "Kosovo", "Macedonia"),
)


def has_shape(values: list[str], shape: str) -> bool:
    """Whether most values have one of the shapes that `header_rules.toml` names."""
    fits, misses_left = _test(shape), round(len(values) * (1 - MOST), 6)
    for value in values:
        misses_left -= not fits(value)
        if misses_left < 0:
            return False
    return bool(values)


def is_within(values: list[str], low: float, high: float) -> bool:
    plain = (value.replace(",", "") for value in values)
    return all(low <= float(n) <= high for n in plain if re.fullmatch(r"[-+]?\d*\.?\d+", n))


@cache
def _test(shape: str) -> Callable[[str], object]:
    if shape == "country_name":
        return lambda value: len(value) > 3 and _test("country")(value)
    if shape in ("country", "language"):
        names = {name.lower() for name in _countries()} if shape == "country" else _languages()
        return lambda value: value.lower().removesuffix(" language") in names
    pattern = read_toml("data/header_rules.toml")["shapes"][shape]
    return re.compile(pattern, re.IGNORECASE | re.DOTALL).fullmatch


def _countries() -> list[str]:
    fields = ("name", "common_name", "official_name", "alpha_2", "alpha_3")
    names = [getattr(country, field, "") for country in pycountry.countries for field in fields]
    return [*names, *_COUNTRY_ALIASES]


def _languages() -> set[str]:
    return {
        name.lower()
        for language in pycountry.languages
        if hasattr(language, "alpha_2")
        for name in (language.name.split(" (")[0], language.alpha_2, language.alpha_3)
    } | {"greek", "mandarin", "cantonese", "punjabi", "odia"}
