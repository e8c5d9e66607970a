"""Distant supervision (section 3.1 of the paper): what a graph knows about each table.

It relates two columns wherever it relates two cells of a row, and tells the kinds of entity that
each column holds.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import NamedTuple

from watchog.errors import OnError, UsageError
from watchog.table import PAGE, Relation, Table, is_missing, present_values
from watchog.wiki.database import Batch, Database, Row
from watchog.wiki.graph import load_graph
from watchog.wiki.inputs import Paths, as_paths
from watchog.wiki.options import RunOptions
from watchog.wiki.rules import Rules, compiled
from watchog.wiki.titles import Site, normal_title

INTRO_CHARACTERS = 400
NAME_CHARACTERS = 100
_LETTER = re.compile(r"[^\W\d_]")
_TICK = re.compile(r"yes\b|y$|[✓✔☑]|(green )?(tick|check)", re.IGNORECASE)
_CROSS = re.compile(r"no\b|n$|[✗✘✕]", re.IGNORECASE)
_RANK = r"[=t]?\d+(st|nd|rd|th)?$"
_NAME = re.compile(rf"(?!(?=.{{0,11}}$)(?i:{_TICK.pattern}|{_CROSS.pattern}|{_RANK}))[\W\d_]*+.")
_SENTENCE_END = re.compile(r"(?<=[a-z]{3})\. [A-Z]")


class Support(NamedTuple):
    rows: int
    """The rows whose two entities the graph relates."""
    matchable: int
    """The rows that it could have: it knows both entities at their ends of the relation."""


class Profile:
    """A table as queries and filters see it: tidy headers, and what each column holds."""

    def __init__(self, table: Table, matches: list[Row], rules: Rules) -> None:
        self.table, self.rules = table, rules
        self.support: dict[Relation, Support] = {}
        self._kinds: dict[int, dict[str, int]] = defaultdict(dict)
        """By column, how many rows hold each kind of entity. The kind "" counts any kind."""
        for first, second, name, count, matchable in matches:
            if second is None:
                self._kinds[first][name] = count
            else:
                self.support[Relation(first, second, name)] = Support(count, matchable)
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
        self._holds_names = {PAGE: bool(context.page_title)}

    def is_mostly(self, column: int, kinds: str) -> bool:
        """Whether half of the column's values are known to be of one of `kinds` (`a|b`)."""
        return any(self._share(column, kind) >= 0.5 for kind in kinds.split("|"))

    def looks_like(self, column: int, kinds: str) -> bool:
        """Whether half of the values of any known kind, and not too few, are of one of `kinds`."""
        if column == PAGE:
            return self.is_mostly(PAGE, kinds)
        needed = max(0.2, self._share(column, "") / 2)
        return any(self._share(column, kind) >= needed for kind in kinds.split("|"))

    def fit(self, column: int, kind: str) -> tuple[float, float]:
        """The shares of the column known to be of `kind`, and known to be of other kinds only."""
        if not kind:
            return 0.0, 0.0
        share = self._share(column, kind)
        return share, self._share(column, "") - share

    def holds_names(self, column: int) -> bool:
        """Whether the column could name entities, unlike one of numbers, ranks or ticks."""
        if column not in self._holds_names:
            values = self.values[column][:50]
            self._holds_names[column] = 2 * len(list(filter(_NAME.match, values))) > len(values)
        return self._holds_names[column]

    def holds_ticks(self, column: int) -> bool:
        values = self.values[column]
        return any(map(is_tick, values)) and not self.holds_names(column)

    @cached_property
    def row_texts(self) -> list[str]:
        """The first rows, each as one text."""
        rows = zip_longest(*(cells[:50] for cells in self.table.columns), fillvalue="")
        return [" | ".join(cell[:200] for cell in row) for row in rows]

    def _share(self, column: int, kind: str) -> float:
        if column == PAGE:
            return float(self._is_page_of_kind(kind))
        count = self._kinds[column].get(kind, 0)
        return min(1.0, count / max(1, len(self.values[column])))

    def _is_page_of_kind(self, wanted: str) -> bool:
        if self.texts["title"].startswith(("List of", "Lists of")):
            return False
        if wanted not in (counts := self._kinds[PAGE]):
            counts[wanted] = any(
                compiled(kind.intro).search(self._first_sentence)
                for name, kind in self.rules.kinds.items()
                if kind.intro and wanted in ("", name, kind.within)
            )
        return bool(counts[wanted])

    @cached_property
    def _first_sentence(self) -> str:
        return _SENTENCE_END.split(self.table.context.page_intro[:INTRO_CHARACTERS], 1)[0]


def is_tick(cell: str) -> bool:
    return bool(_TICK.match(cell.strip()))


@lru_cache(maxsize=1 << 16)
def tidy_header(header: str) -> str:
    """Lower case, without asides or footnote marks: `Director ( s ) [ 2 ]` gives `director`."""
    header = re.sub(r"\([^)]*\)|\[[^\]]*\]|[*†‡:]", " ", header[:200].lower())
    return re.sub(r" (?=['.,])", "", " ".join(header.split()))


class DistantSupervision:
    """Joins all the tables with the graph at once. They wait on disk meanwhile."""

    def __init__(
        self,
        tables: Iterable[Table],
        graph: Paths,
        entity_types: Paths,
        rules: Rules,
        database: Database,
        run: RunOptions,
        on_error: OnError = None,
    ) -> None:
        graph, entity_types, sites = as_paths(graph), as_paths(entity_types), set()

        def mentions(table: Table) -> list[str]:
            sites.add(Site.of_table(table.id))
            if len(sites) > 1:
                names = " and ".join(sorted(site.name for site in sites))
                raise UsageError(f"The tables are from {names}: label each wiki's apart.")
            return _mentions(table)

        self.rules = rules
        self.tables = database.spool(tables, "mentions", mentions, r="INT", c="INT", entity="TEXT")
        self.site = sites.pop() if sites else Site()
        loaded = load_graph(
            graph, entity_types, rules, self.site, database, run=run, on_error=on_error
        )
        database.run(_RESOLVE)
        loaded.add_kinds_by_name("SELECT entity FROM mentions")
        _guess_kinds(database)
        _match(database)

    def batches(self) -> Iterator[Batch]:
        """The tables in their order, each with the rows from which its `Profile` is made."""
        return self.tables.batches("FROM matches ORDER BY ALL")

    def profiles(self) -> Iterator[Profile]:
        return (Profile(*each, self.rules) for batch in self.batches() for each in batch)


def _mentions(table: Table) -> list[str]:
    """Each cell's links or, where it has none, its text: countries and roles seldom link."""
    title = normal_title(table.context.page_title)
    lines = [f"0\t{PAGE}\t{title}"] if title else []
    for c, cells in enumerate(table.columns):
        links = table.links[c] if table.links else []
        for r, (cell, titles) in enumerate(zip_longest(cells, links[: len(cells)])):
            if titles:
                lines += [f"{r}\t{c}\t{normal_title(title)}" for title in titles]
            elif _LETTER.search(cell) and not is_missing(cell):
                lines.append(f"{r}\t{c}\t{normal_title(cell[:NAME_CHARACTERS])}")
    return lines


_RESOLVE = """
CREATE OR REPLACE TABLE mentions AS
    SELECT t, r, c, coalesce(target, entity) AS entity
    FROM mentions LEFT JOIN redirects ON entity = alias;
CREATE VIEW roles AS
    SELECT subject AS entity, relation, 'subject' AS side FROM facts UNION ALL
    SELECT object, relation, 'object' FROM facts;
INSERT INTO kinds
    SELECT entity, if(side = 'subject', subject_kind, object_kind) AS kind
    FROM roles JOIN relations USING (relation) WHERE kind IS NOT NULL;
"""


def _guess_kinds(database: Database) -> None:
    """An entity of no known kind takes that of the entities that share its first or its last word,
    where these are many and agree: most that start with "Maria" are people.
    """
    database.run(
        """CREATE OR REPLACE MACRO edge_words(entity) AS
            [split_part(entity, ' ', 1) || ' ', ' ' || split_part(entity, ' ', -1)]"""
    )
    database.group(
        "words",
        "FROM kinds WHERE entity LIKE '% %' AND kind <> 'character'",
        "entity",
        """SELECT unnest(edge_words(entity)) AS word, bool_or(kind = 'person') AS person,
            bool_or(kind = 'place') AS place, bool_or(kind = 'team') AS team
        FROM part GROUP BY entity""",
    )
    database.group(
        "words",
        "FROM words",
        "word",
        """SELECT word, count(*) AS total,
            count_if(person) AS person, count_if(place) AS place, count_if(team) AS team
        FROM part GROUP BY word HAVING total >= 3""",
    )
    database.run(_GUESS_FROM_WORDS)


_GUESS_FROM_WORDS = """
CREATE OR REPLACE TABLE unknown AS
    SELECT entity, unnest(edge_words(entity)) AS word FROM named ANTI JOIN kinds USING (entity)
    WHERE regexp_full_match(entity, '(\\S+ ){1,3}\\p{Lu}\\S+');
INSERT INTO kinds
    SELECT entity, min(kind)
    FROM unknown JOIN (FROM words UNPIVOT (n FOR kind IN (person, place, team))) USING (word)
    WHERE n >= 0.75 * total GROUP BY entity HAVING min(kind) = max(kind);
DROP TABLE unknown; DROP TABLE words;
"""


def _match(database: Database) -> None:
    """Make `matches`: each relation's support in each pair of columns, and each column's kinds."""
    database.distinct("placed", "FROM roles SEMI JOIN named USING (entity)")
    database.run(_PAIR)
    # Rows that repeat one fact count once: they are one coincidence, not many.
    database.group(
        "matches",
        """FROM pairs LEFT JOIN (SELECT *, true AS known FROM facts)
            USING (subject, relation, object) WHERE subject <> object""",
        "t",
        """SELECT t, c1, c2, relation,
            least(
                count(DISTINCT r) FILTER (known), count(DISTINCT (subject, object)) FILTER (known)
            ) AS support,
            least(count(DISTINCT r), count(DISTINCT (subject, object)))
        FROM part GROUP BY ALL HAVING support > 0""",
    )
    database.group(
        "mentions",
        "SELECT t, c, r, kind FROM mentions JOIN kinds USING (entity)",
        "t",
        "SELECT t, c, kind, count(DISTINCT r) AS n FROM part GROUP BY t, c, ROLLUP (kind)",
    )
    database.run(
        """INSERT INTO matches SELECT t, c, NULL, coalesce(kind, ''), n, NULL FROM mentions;
        DROP TABLE pairs; DROP TABLE mentions"""
    )


# The page's subject (column -1) is in every row, so it joins on the table alone.
# Each statement holds few joins, since they share the memory.
_PAIR = """
CREATE OR REPLACE TABLE placed AS FROM mentions JOIN placed USING (entity);
CREATE VIEW a AS FROM placed WHERE side = 'subject';
CREATE VIEW b AS FROM placed WHERE side = 'object';
CREATE TABLE pairs AS
    SELECT t, relation, r, a.c AS c1, b.c AS c2, a.entity AS subject, b.entity AS object
    FROM a JOIN b USING (t, r, relation) WHERE a.c <> b.c AND a.c >= 0 AND b.c >= 0;
INSERT INTO pairs SELECT t, relation, b.r, a.c, b.c, a.entity, b.entity
    FROM a JOIN b USING (t, relation) WHERE a.c = -1 AND b.c >= 0;
INSERT INTO pairs SELECT t, relation, a.r, a.c, b.c, a.entity, b.entity
    FROM a JOIN b USING (t, relation) WHERE b.c = -1 AND a.c >= 0;
DROP VIEW a; DROP VIEW b; DROP TABLE placed; DROP TABLE named;
"""
