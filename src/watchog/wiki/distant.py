"""Distant supervision (section 3.1 of the paper): what the graph says about each table."""

from collections.abc import Iterable, Iterator
from typing import Any

from watchog.table import PAGE, Relation, Table, is_missing
from watchog.wiki.graph import Graph
from watchog.wiki.profile import Findings, Profile, Support
from watchog.wiki.titles import normal_title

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
