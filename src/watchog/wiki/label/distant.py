"""A table as queries and the filter see it: tidy headers, and what each column holds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from watchog.table import PAGE, Relation, Table, is_missing, present_values
from watchog.wiki.graph import Graph
from watchog.wiki.rules import Rules, compiled
from watchog.wiki.titles import normal_title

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


NAME_CHARACTERS = 100


class Consultation:
    """Joins all the tables with the graph at once. They wait on disk meanwhile."""

    def __init__(self, graph: Graph, tables: Iterable[Table]) -> None:
        self.graph = graph
        database = graph.database
        database.spool(tables, "mentions", _mentions, r="INT", c="INT", entity="TEXT")
        database.run(_RESOLVE)
        graph.add_kinds_by_name("SELECT entity FROM mentions")
        database.run(_GUESS_KINDS)
        database.run(_MATCH)

    def profiles(self) -> Iterator[Profile]:
        """The tables in their order, each with what the graph knows about it."""
        for table, rows in self.graph.database.unspool("mentions", _FINDINGS):
            yield Profile(table, _findings(rows), self.graph.rules)


def _mentions(table: Table) -> Iterator[tuple[str, str, str]]:
    """Each cell's links or, where it has none, its text: countries and roles seldom link."""
    if title := normal_title(table.context.page_title):
        yield "0", str(PAGE), title
    for c, cells in enumerate(table.columns):
        links = table.links[c] if table.links else []
        for r, cell in enumerate(cells):
            if r < len(links) and links[r]:
                for link in links[r]:
                    yield str(r), str(c), normal_title(link)
            elif any(map(str.isalpha, cell)) and not is_missing(cell):
                yield str(r), str(c), normal_title(cell[:NAME_CHARACTERS])


def _findings(rows: Iterable[tuple[Any, ...]]) -> Findings:
    findings = Findings()
    for first, second, name, count, matchable in rows:
        if second is None:
            findings.kinds[first][name] = count
        else:
            findings.support[Relation(first, second, name)] = Support(count, matchable)
    return findings


_RESOLVE = """
CREATE OR REPLACE TABLE mentions AS
    SELECT t, r, c, coalesce(target, entity) AS entity
    FROM mentions LEFT JOIN redirects ON entity = alias;
CREATE OR REPLACE TABLE roles AS
    SELECT subject AS entity, relation, 'subject' AS side FROM facts UNION
    SELECT object, relation, 'object' FROM facts;
INSERT INTO kinds
    SELECT DISTINCT entity, if(side = 'subject', subject_kind, object_kind) AS kind
    FROM roles JOIN relations USING (relation) WHERE kind IS NOT NULL;
"""

# An entity of no known kind takes that of the entities that share its first or its last word,
# where these are many and agree: most that start with "Maria" are people.
_GUESS_KINDS = """
CREATE OR REPLACE MACRO edge_words(entity) AS
    [split_part(entity, ' ', 1) || ' ', ' ' || split_part(entity, ' ', -1)];
INSERT INTO kinds
    WITH known AS (
        SELECT entity, kind, unnest(edge_words(entity)) AS word FROM kinds
        WHERE entity LIKE '% %' AND kind IN ('person', 'place', 'team')
    ), totals AS (
        SELECT word, count(*) AS total FROM (
            SELECT unnest(edge_words(entity)) AS word
            FROM (SELECT DISTINCT entity FROM kinds WHERE entity LIKE '% %' AND kind <> 'character')
        ) GROUP BY word
    ), telling AS (
        SELECT word, kind FROM known JOIN totals USING (word)
        GROUP BY word, kind, total HAVING total >= 3 AND count(*) >= 0.75 * total
    ), unknown AS (
        SELECT entity, unnest(edge_words(entity)) AS word FROM named ANTI JOIN kinds USING (entity)
        WHERE regexp_full_match(entity, '(\\S+ ){1,3}\\p{Lu}\\S+')
    )
    SELECT entity, min(kind) FROM unknown JOIN telling USING (word)
    GROUP BY entity HAVING min(kind) = max(kind);
"""

# The page's subject (column -1) is in every row, so it joins on the table alone. Rows that
# repeat one fact count once: they are one coincidence, not many.
_MATCH = """
CREATE OR REPLACE TABLE placed AS FROM mentions JOIN roles USING (entity);
CREATE OR REPLACE TABLE matched AS
    WITH a AS (FROM placed WHERE side = 'subject'), b AS (FROM placed WHERE side = 'object'),
    pairs AS (
        SELECT t, relation, r, a.c AS c1, b.c AS c2, a.entity AS subject, b.entity AS object
        FROM a JOIN b USING (t, r, relation) WHERE a.c <> b.c AND a.c >= 0 AND b.c >= 0
        UNION ALL
        SELECT t, relation, b.r, a.c, b.c, a.entity, b.entity
        FROM a JOIN b USING (t, relation) WHERE a.c = -1 AND b.c >= 0
        UNION ALL
        SELECT t, relation, a.r, a.c, b.c, a.entity, b.entity
        FROM a JOIN b USING (t, relation) WHERE b.c = -1 AND a.c >= 0
    )
    SELECT t, c1, c2, relation,
        least(count(DISTINCT r) FILTER (known), count(DISTINCT (subject, object)) FILTER (known))
            AS support,
        least(count(DISTINCT r), count(DISTINCT (subject, object)))
    FROM pairs LEFT JOIN (SELECT *, true AS known FROM facts) USING (subject, relation, object)
    WHERE subject <> object GROUP BY ALL HAVING support > 0;
"""

_FINDINGS = """
FROM matched UNION ALL
SELECT t, c, NULL, coalesce(kind, ''), count(DISTINCT r), NULL
FROM mentions JOIN kinds USING (entity) GROUP BY GROUPING SETS ((t, c, kind), (t, c))
ORDER BY ALL
"""
