"""Excel's number formats, where they give a number its meaning: 00501, 25%, (212) 555-0100.

A format that only rounds or groups digits is not applied, since the number says more without it.
"""

import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

BUILT_IN = {
    "9": "0%",
    "10": "0.00%",
    "5": "$#,##0",
    "6": "$#,##0",
    "7": "$#,##0.00",
    "8": "$#,##0.00",
}
"""By `numFmtId`. A workbook need not spell these out."""

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<>": operator.ne,
}
_PLACEHOLDERS = ("0", "#", "?")
# Dates, times, exponents, fractions, text and General.
_OTHER_KINDS = frozenset("ymdhseg/@")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def gives_meaning(code: str) -> bool:
    tokens = _sections(code)[0]
    if not _OTHER_KINDS.isdisjoint(map(str.lower, tokens)) or {*tokens}.isdisjoint(_PLACEHOLDERS):
        return False
    marks = "".join(_literal(token) for token in tokens if token not in (*_PLACEHOLDERS, ".", ","))
    is_spaced = bool(re.search(r"[0#][\\\" ]* [\\\" ]*[0#]", code))
    return bool(marks.strip()) or is_spaced or tokens.count(".") > 1 or tokens[:2] == ["0", "0"]


def format_number(value: float, code: str) -> str:
    """The number as Excel shows it, under a code that `gives_meaning`."""
    tokens = next((each for each in _sections(code) if _applies(each, value)), _sections(code)[0])
    point = tokens.index(".") if tokens.count(".") == 1 else len(tokens)
    whole, fraction = tokens[:point], tokens[point + 1 :]
    places = [index for index, token in enumerate(whole) if token in _PLACEHOLDERS]
    if not places:
        return f"{value:.15g}"
    number = Decimal(f"{abs(value):.15g}") * 100 ** tokens.count("%")
    n_thousands = len(re.findall(r",(?=,*(?:[^0#?,]|$))", _bare(tokens)))
    n_decimals = sum(token in _PLACEHOLDERS for token in fraction)
    number = _ROUNDING.quantize(number / 1000**n_thousands, Decimal(1).scaleb(-n_decimals))
    is_grouped = "," in whole[places[0] : places[-1]]
    digits, _, decimals = f"{number:{',' * is_grouped}f}".partition(".")
    shown = ["" if token == "," else _literal(token) for token in whole]
    for index in reversed(places):
        # Digits fill from the right, and the first place takes all that are left.
        taken = digits if index == places[0] else digits[-1:]
        shown[index], digits = taken or "0" * (whole[index] == "0"), digits.removesuffix(taken)
    unit = "".join(_literal(token) for token in fraction if token not in (*_PLACEHOLDERS, ","))
    return "-" * (value < 0) + ("".join(shown) + "." * bool(decimals) + decimals + unit).strip()


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _applies(tokens: list[str], value: float) -> bool:
    conditions = filter(None, map(_CONDITION.fullmatch, tokens))
    return all(_COMPARISONS[each[1]](value, float(each[2])) for each in conditions)


def _bare(tokens: list[str]) -> str:
    return "".join(token if len(token) == 1 else " " for token in tokens)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency sign, then a locale.
        return token[2:-1].partition("-")[0]
    if len(token) > 1:
        return {'"': token[1:-1], "\\": token[1:]}.get(token[0], "")
    return token
