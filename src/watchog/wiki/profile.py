"""A table as queries and the filter see it: tidy headers, and what each column holds."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import NamedTuple

from watchog.table import PAGE, Relation, Table, present_values
from watchog.wiki.rules import Rules, compiled

INTRO_CHARACTERS = 400
_TICK = re.compile(r"yes\b|y$|[✓✔☑]|(green )?(tick|check)", re.IGNORECASE)
_CROSS = re.compile(r"no\b|n$|[✗✘✕]", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[a-z]{3})\. [A-Z]")


class Support(NamedTuple):
    rows: int
    """The rows whose two entities the graph relates."""
    matchable: int
    """The rows that it could have: it knows both entities at their ends of the relation."""


@dataclass
class Findings:
    """What the graph knows about one table."""

    support: dict[Relation, Support] = field(default_factory=dict)
    kinds: dict[int, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    """By column, how many rows hold each kind of entity. The kind "" counts rows of any kind."""


class Profile:
    def __init__(self, table: Table, findings: Findings, rules: Rules) -> None:
        self.table = table
        self.findings = findings
        self.rules = rules
        context = table.context
        self.headers = [
            tidy_header(header) for header in table.headers or [""] * len(table.columns)
        ]
        self.values = [present_values(cells) for cells in table.columns]
        self.texts = {
            "title": context.page_title[:255],
            "intro": f"{context.page_title[:255]}. {context.page_intro[:INTRO_CHARACTERS]}",
            "section": f"{context.section_title[:255]} -- {context.caption[:255]}",
        }

    def is_mostly(self, column: int, kinds: str) -> bool:
        """Whether half of the column's values are known to be of one of `kinds` (`a|b`)."""
        return any(self._share(column, kind) >= 0.5 for kind in kinds.split("|"))

    def looks_like(self, column: int, kinds: str) -> bool:
        """Whether half of the values of any known kind, and not too few, are of one of `kinds`."""
        needed = max(0.2, self._share(column, "") / 2)
        return any(self._share(column, kind) >= needed for kind in kinds.split("|"))

    def fit(self, column: int, kind: str) -> tuple[float, float]:
        """The shares of the column known to be of `kind`, and known to be of other kinds only."""
        if not kind:
            return 0.0, 0.0
        share = self._share(column, kind)
        return share, self._share(column, "") - share

    def holds_names(self, column: int) -> bool:
        """Whether the column could name entities, unlike one of numbers or ticks."""
        if column == PAGE:
            return bool(self.texts["title"])
        return self._name_columns[column]

    def holds_ticks(self, column: int) -> bool:
        values = self.values[column]
        return any(map(is_tick, values)) and not self.holds_names(column)

    @cached_property
    def row_texts(self) -> list[str]:
        """The first rows, each as one text."""
        rows = zip_longest(*(cells[:50] for cells in self.table.columns), fillvalue="")
        return [" | ".join(cell[:200] for cell in row) for row in rows]

    @cached_property
    def _name_columns(self) -> list[bool]:
        return [
            2 * sum(map(_could_be_name, values[:50])) > len(values[:50]) for values in self.values
        ]

    def _share(self, column: int, kind: str) -> float:
        if column == PAGE:
            return float(kind in self._page_kinds)
        count = self.findings.kinds[column].get(kind, 0)
        return min(1.0, count / max(1, len(self.values[column])))

    @cached_property
    def _page_kinds(self) -> set[str]:
        if self.texts["title"].startswith(("List of", "Lists of")):
            return set()
        sentence = _SENTENCE_END.split(self.table.context.page_intro[:INTRO_CHARACTERS], 1)[0]
        kinds = set(self.findings.kinds[PAGE])
        for name, kind in self.rules.kinds.items():
            if kind.intro and compiled(kind.intro).search(sentence):
                kinds |= {"", name, kind.within}
        return kinds


def is_tick(cell: str) -> bool:
    return bool(_TICK.match(cell.strip()))


def _could_be_name(value: str) -> bool:
    return any(map(str.isalpha, value)) and not (
        len(value) < 12 and (_TICK.match(value) or _CROSS.match(value))
    )


@lru_cache(maxsize=1 << 16)
def tidy_header(header: str) -> str:
    """Lower case, without asides or footnote marks: `Director ( s ) [ 2 ]` gives `director`."""
    header = re.sub(r"\([^)]*\)|\[[^\]]*\]|[*†‡:]", " ", header[:200].lower())
    return re.sub(r" (?=['.,])", "", " ".join(header.split()))
