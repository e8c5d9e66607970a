"""A knowledge graph over Wikipedia titles, in a database that spills to disk."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from logging import getLogger
from pathlib import Path

from watchog.errors import OnError, UsageError, first_line, reporting
from watchog.wiki.database import Database, Row, literal
from watchog.wiki.graph.statements import TYPE, parser_for
from watchog.wiki.inputs import Paths, files_in, read_head
from watchog.wiki.options import RunOptions
from watchog.wiki.rules import Rules
from watchog.wiki.titles import Site, country_names
from watchog.wiki.workers import Parser, read_dumps

logger = getLogger(__name__)


@dataclass(frozen=True)
class Graph:
    """The tables `facts(subject, relation, object)`, `kinds(entity, kind)` and `redirects`.

    A fact may be there twice, since removing repeats costs more than they do.
    """

    database: Database
    rules: Rules

    def facts(self) -> Iterator[Row]:
        """The facts and redirects, as a TSV graph file holds them."""
        return self.database.rows(
            "FROM facts UNION SELECT alias, 'redirect', target FROM redirects ORDER BY ALL"
        )

    def kinds(self) -> Iterator[Row]:
        return self.database.rows("FROM kinds ORDER BY ALL")

    def add_kinds_by_name(self, entities: str) -> None:
        """Add the kinds that names give away, for the query `entities`."""
        import duckdb

        self.database.distinct("named", entities)
        selects = {
            name: f"FROM named SELECT *, {literal(name)} "
            f"WHERE regexp_full_match(entity, {literal(kind.names)})"
            for name, kind in self.rules.kinds.items()
            if kind.names
        }
        try:
            # As one statement, the patterns run side by side.
            self.database.run("INSERT INTO kinds " + " UNION ALL ".join(selects.values()))
        except duckdb.InvalidInputException:
            for name, select in selects.items():
                try:
                    self.database.run(f"{select} LIMIT 0")
                except duckdb.InvalidInputException as error:
                    raise UsageError(f"The names of kind '{name}': {first_line(error)}.") from error
            raise
        self.database.distinct("kinds", _WITH_BROADER_KINDS)


def load_graph(
    graph: Paths,
    entity_types: Paths,
    rules: Rules,
    site: Site,
    database: Database,
    *,
    run: RunOptions,
    parts: Path | None = None,
    on_error: OnError = None,
) -> Graph:
    """Merge graph files, and map their properties to the relations of `rules`."""
    files: list[tuple[Path, Parser]] = []
    for paths, types_only in (graph, False), (entity_types, True):
        for path in files_in(paths):
            with reporting(str(path), on_error):
                files.append(
                    (path, parser_for(read_head(path), rules, site, types_only=types_only))
                )
    unknown: Counter[str] = Counter()
    with database.loading("statements", s="TEXT", p="TEXT", o="TEXT") as file:
        parts = parts or database.folder / "graph"
        for _, parsed in read_dumps(files, parts, "Reading the graph", run, on_error):
            file.write(parsed.triples)
            unknown.update(parsed.left_out)
        for country in country_names(site.language):
            file.write(f"{country}\t{TYPE}\tcountry\n".encode())
    if unknown:
        names = ", ".join(repr(name) for name, _ in unknown.most_common(3))
        logger.warning("Left out %d triples of unknown relations (%s).", unknown.total(), names)
    _load_rules(database, rules)
    _warn_of_missing_titles(database, site)
    loaded = Graph(database, rules)
    database.run(_FOLLOW_PATHS)
    loaded.add_kinds_by_name(f"SELECT checked AS entity FROM ({_TO_CHECK})")
    [(untyped,)] = database.rows(
        f"SELECT count(*) FROM ({_TO_CHECK}) ANTI JOIN kinds ON checked = entity"
    )
    if untyped:
        logger.info("Left out %d statements about entities of no known kind.", untyped)
    database.run(_KEEP_FACTS)
    return loaded


def _warn_of_missing_titles(database: Database, site: Site) -> None:
    [(has_ids, has_titles)] = database.rows(
        "SELECT bool_or(s LIKE '#%' AND s NOT LIKE '%\\_\\_%' ESCAPE '\\'), bool_or(p = 'title') "
        "FROM statements"
    )
    if has_ids and not has_titles:
        logger.warning(
            "The graph has entities with no title in %s, whose facts are left out. Wikidata's "
            "truthy dump needs wikidatawiki-latest-wb_items_per_site.sql.gz beside it.",
            site.name,
        )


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
    WITH kept AS NOT MATERIALIZED (
        SELECT subject, relation, object FROM found WHERE side IS NULL UNION ALL
        SELECT subject, relation, object FROM ({_TO_CHECK})
        SEMI JOIN kinds ON checked = entity AND needed = kind
    )
    FROM kept UNION ALL
    SELECT object, relation, subject FROM kept JOIN relations USING (relation) WHERE both_ways;
DROP VIEW steps; DROP TABLE statements; DROP TABLE found; DROP TABLE titles;
DROP TABLE first_steps; DROP TABLE second_steps;
"""

_WITH_BROADER_KINDS = (
    "FROM kinds UNION ALL SELECT entity, broad FROM kinds JOIN broader USING (kind)"
)
