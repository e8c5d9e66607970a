"""A knowledge graph over Wikipedia titles, held in DuckDB on disk."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import chain
from logging import getLogger

import duckdb

from watchog.errors import OnError, UsageError, first_line
from watchog.wiki.graph.database import Database, scratch_database
from watchog.wiki.graph.statements import TYPE, Statement, read_statements
from watchog.wiki.rules import Rules, compiled
from watchog.wiki.streams import StrPath, as_paths
from watchog.wiki.titles import country_names

logger = getLogger(__name__)


@dataclass(frozen=True)
class Graph:
    """The tables `facts(subject, relation, object)`, `kinds(entity, kind)` and `redirects`."""

    database: Database
    rules: Rules

    def facts(self) -> Iterator[tuple[str, str, str]]:
        """The facts and redirects, as a TSV graph file holds them."""
        return self.database.rows(
            "FROM facts UNION ALL SELECT alias, 'redirect', target FROM redirects ORDER BY ALL"
        )

    def kinds(self) -> Iterator[tuple[str, str]]:
        return self.database.rows("FROM kinds ORDER BY ALL")

    def add_kinds_by_name(self, entities: str) -> None:
        """Add the kinds that names give away, for the query `entities`."""
        self.database.run(f"CREATE OR REPLACE TABLE named AS SELECT DISTINCT * FROM ({entities})")
        for name, kind in self.rules.kinds.items():
            if not kind.names:
                continue
            try:
                self.database.run(
                    "INSERT INTO kinds FROM named SELECT *, ? WHERE regexp_full_match(entity, ?)",
                    name,
                    kind.names,
                )
            except duckdb.InvalidInputException as error:
                raise UsageError(f"The names of kind '{name}': {first_line(error)}.") from error
        self.database.run(_ADD_BROADER_KINDS)


@contextmanager
def open_graph(
    paths: StrPath | Iterable[StrPath],
    entity_types: StrPath | Iterable[StrPath],
    rules: Rules,
    on_error: OnError = None,
) -> Iterator[Graph]:
    """Merge graph files, and map their properties to the relations of `rules`."""
    files = [(p, False) for p in as_paths(paths)] + [(p, True) for p in as_paths(entity_types)]
    statements = (
        statement
        for path, types_only in files
        for statement in read_statements(path, rules, on_error, types_only=types_only)
    )
    countries = [(name, TYPE, "country") for name in country_names()]
    with scratch_database() as database:
        graph = Graph(database, rules)
        database.load(
            "statements",
            _with_kinds(chain(statements, countries), rules),
            s="TEXT",
            p="TEXT",
            o="TEXT",
        )
        _load_rules(database, rules)
        database.run(_FOLLOW_PATHS)
        graph.add_kinds_by_name(f"SELECT checked AS entity FROM ({_TO_CHECK})")
        [(untyped,)] = database.rows(
            f"SELECT count(*) FROM ({_TO_CHECK}) ANTI JOIN kinds ON checked = entity"
        )
        if untyped:
            logger.info("Left out %d statements about entities of no known kind.", untyped)
        database.run(_KEEP_FACTS)
        yield graph


def _with_kinds(statements: Iterable[Statement], rules: Rules) -> Iterator[Statement]:
    """Replace each type by the kinds that it implies. A kind's own name is a type too."""
    patterns = {
        name: compiled("|".join(filter(None, [re.escape(name), kind.types])))
        for name, kind in rules.kinds.items()
    }

    @cache
    def kinds_of(type_: str) -> list[str]:
        return [name for name, pattern in patterns.items() if pattern.fullmatch(type_)]

    for statement in statements:
        if statement[1] == TYPE:
            for kind in kinds_of(statement[2]):
                yield statement[0], TYPE, kind
        else:
            yield statement


def _load_rules(database: Database, rules: Rules) -> None:
    # A relation's own name is a path, as in TSV files. Freebase's properties need no check.
    paths = [
        (name, *path.partition("/")[::2], "" if "fb:" in path or path == name else spec.check)
        for name, spec in rules.relations.items()
        for path in [name, *spec.paths]
    ]
    database.load("paths", paths, relation="TEXT", step1="TEXT", step2="TEXT", side="TEXT")
    database.load(
        "relations",
        [(n, s.subject, s.object, str(s.symmetric)) for n, s in rules.relations.items()],
        relation="TEXT",
        subject_kind="TEXT",
        object_kind="TEXT",
        both_ways="BOOLEAN",
    )
    broader = [(name, kind.within) for name, kind in rules.kinds.items() if kind.within]
    database.load("broader", broader, kind="TEXT", broad="TEXT")


_FOLLOW_PATHS = """
CREATE TABLE redirects AS
    SELECT s AS alias, min(o) AS target FROM statements WHERE p = 'redirect' GROUP BY s;
CREATE TABLE titles AS
    FROM redirects UNION ALL
    SELECT s, min(coalesce(target, o)) FROM statements LEFT JOIN redirects ON o = alias
    WHERE p = 'title' AND s LIKE '#%' GROUP BY s;
CREATE TABLE kinds AS
    SELECT DISTINCT coalesce(target, s) AS entity, o AS kind
    FROM statements LEFT JOIN titles ON s = alias WHERE p = 'type' AND entity NOT LIKE '#%';
CREATE VIEW steps AS FROM statements UNION ALL SELECT o, '^' || p, s FROM statements;
-- Each half of a two-step path is cut down first, or the planner joins the graph with itself.
CREATE TABLE first_steps AS FROM steps JOIN paths ON p = step1 WHERE step2 IS NOT NULL;
CREATE TABLE second_steps AS FROM steps SEMI JOIN paths ON p = step2;
CREATE TABLE found AS
    WITH ends AS (
        SELECT s, relation, o, side FROM steps JOIN paths ON p = step1 WHERE step2 IS NULL
        UNION ALL
        SELECT a.s, relation, b.o, side
        FROM first_steps a JOIN second_steps b ON b.p = step2 AND a.o = b.s
    )
    SELECT coalesce(a.target, s) AS subject, relation, coalesce(b.target, o) AS object, side
    FROM ends LEFT JOIN titles a ON s = a.alias LEFT JOIN titles b ON o = b.alias
    WHERE subject NOT LIKE '#%' AND object NOT LIKE '#%' AND subject <> object;
"""

_TO_CHECK = """
SELECT subject, relation, object, if(side = 'subject', subject, object) AS checked,
    if(side = 'subject', subject_kind, object_kind) AS needed
FROM found JOIN relations USING (relation) WHERE side IS NOT NULL
"""

_KEEP_FACTS = f"""
CREATE TABLE facts AS
    WITH kept AS (
        SELECT subject, relation, object FROM found WHERE side IS NULL UNION ALL
        SELECT subject, relation, object FROM ({_TO_CHECK})
        SEMI JOIN kinds ON checked = entity AND needed = kind
    )
    FROM kept UNION
    SELECT object, relation, subject FROM kept JOIN relations USING (relation) WHERE both_ways;
DROP VIEW steps; DROP TABLE statements; DROP TABLE found; DROP TABLE titles;
DROP TABLE first_steps; DROP TABLE second_steps;
"""

_ADD_BROADER_KINDS = """
CREATE OR REPLACE TABLE kinds AS
    FROM kinds UNION SELECT entity, broad FROM kinds JOIN broader USING (kind)
"""
