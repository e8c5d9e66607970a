"""People's names among other things: in a column of firms, or in prose.

A given name before a capitalised word is weak evidence, so this never gives more than `possible`.
"""

import re
from functools import cache
from pathlib import Path

from watchog.cells import END, joined
from watchog.privacy.search import Finding, count_rows

GIVEN_NAMES = Path(__file__).parent / "given_names.txt"
_LEAST_NAMES = 2

_NAME = r"([A-ZÀ-Þ][a-zß-ÿ]+) (?:[A-Z]\.? )?[A-ZÀ-Þ][^\W\d_]+"
_IN_PROSE = re.compile(rf"\b(?={_NAME})")
_WHOLE_CELL = re.compile(rf"{END}{_NAME}(?={END})")


def find_names(cells: list[str], *, is_prose: bool) -> list[Finding]:
    """Outside prose a name must fill its cell, since many firms are named after people."""
    text, given_names = END + joined(cells), _given_names()
    pattern = _IN_PROSE if is_prose else _WHOLE_CELL
    matches = [match for match in pattern.finditer(text) if match[1] in given_names]
    if len({match[1] for match in matches}) < _LEAST_NAMES:
        return []
    n_rows, _ = count_rows(text, [match.span(1) for match in matches])
    return [Finding("a person's name", "name", n_rows, is_sure=False, fills_column=not is_prose)]


@cache
def _given_names() -> frozenset[str]:
    return frozenset(GIVEN_NAMES.read_text("utf-8").split())
