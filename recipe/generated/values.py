"""The small language in which a field of `data/fields` says how its values are made."""

import math
import re
import string
from functools import cache
from importlib import import_module
from typing import Any

from recipe.generated.draw import Draw
from recipe.generated.makers import MAKERS

_SYMBOLS = {
    "#": string.digits,
    "!": string.digits[1:],
    "?": string.ascii_uppercase,
    "^": "0123456789abcdef",
    "*": string.ascii_uppercase + string.digits,
    "~": string.ascii_letters + string.digits,
}
_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}|<([^<>]+)>|([#!?^*~])(?:\{(\d+)\})?")


def make_values(spec: str, draw: Draw) -> list[str]:
    """A column, from `KIND ARGUMENT`. It is empty if the locale or the pools cannot supply it."""
    kind, argument = spec.split(" ", 1)
    match kind:
        case "words":
            return draw.repeat(argument.split("|"))
        case "pattern":
            return _fill_column([draw.pick(argument)], draw)
        case "mixed":
            return _fill_column(argument.split("|"), draw)
        case "valid" | "invalid":
            return _checked(argument, draw, valid=kind == "valid")
        case "range" | "spread":
            return _numbers(argument, draw, logarithmic=kind == "spread")
        case "pool":
            return _pooled(argument, draw)
        case "make":
            name, _, rest = argument.partition(" ")
            return MAKERS[name](draw, rest)
    raise ValueError(f"unknown kind of values: {spec}")


def _fill(pattern: str, draw: Draw) -> str:
    def expand(match: re.Match[str]) -> str:
        if match[1]:
            return str(draw.faker.format(match[1])).replace("\n", ", ")
        if match[2]:
            return _fill(draw.rng.choice(match[2].split(";")), draw)
        return "".join(draw.rng.choices(_SYMBOLS[match[3]], k=int(match[4] or 1)))

    return _PLACEHOLDER.sub(expand, pattern)


def _fill_column(patterns: list[str], draw: Draw) -> list[str]:
    if not all(hasattr(draw.faker, name) for name in re.findall(r"\{\{(\w+)", "".join(patterns))):
        return []
    return [_fill(draw.rng.choice(patterns), draw) for _ in range(draw.n_rows)]


@cache
def _scheme(name: str) -> Any:
    return import_module(f"stdnum.{name}")


def _checked(argument: str, draw: Draw, *, valid: bool) -> list[str]:
    """`SCHEME PATTERNS`: numbers that pass, or fail, a check of python-stdnum's."""
    name, patterns = argument.split(" ", 1)
    pattern, values = draw.pick(patterns), list[str]()
    while len(values) < draw.n_rows:
        value = _fill(pattern, draw)
        if _scheme(name).is_valid(re.sub("[ -]", "", value)) == valid:
            values.append(value)
    return values


def _numbers(argument: str, draw: Draw, *, logarithmic: bool) -> list[str]:
    """`LOW HIGH FORMATS`: numbers from a part of that range, different for each column."""
    low, high, layouts = argument.split(" ", 2)
    start, end = (math.log(float(x)) if logarithmic else float(x) for x in (low, high))
    width = (end - start) * draw.rng.uniform(*(0.1, 0.7) if logarithmic else (0.5, 1))
    start = draw.rng.choice((start, end - width, draw.rng.uniform(start, end - width)))
    numbers = [draw.rng.uniform(start, start + width) for _ in range(draw.n_rows)]
    layout = draw.pick(layouts)
    return [layout.format(math.exp(number) if logarithmic else number) for number in numbers]


def _pooled(name: str, draw: Draw) -> list[str]:
    """Real values, from as many real columns as it takes."""
    values: list[str] = []
    while name in draw.pools and len(values) < draw.n_rows:
        column = draw.rng.choice(draw.pools[name])
        values += draw.rng.sample(column, min(len(column), draw.n_rows - len(values)))
    return values
