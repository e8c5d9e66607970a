"""The built-in model's training and validation tables."""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from recipe.generated.pools import collect_pools
from recipe.generated.tables import generate_tables
from recipe.graph import Graph, plain_name
from recipe.headers import label_from_headers, with_unrelated
from recipe.labels import MAX_ROWS, read_tables, sample_rows, select_balanced
from recipe.mapped import map_labels, widen_opendata
from watchog.table import OTHER, Table


class Source(NamedTuple):
    name: str
    """What the ids of its tables start with."""
    origin: str
    licence: str


SOURCES = (
    Source("opendata", "Socrata open data, labelled by tsegall/semantic-types", "CC0; Apache-2.0"),
    Source("portals", "Socrata open data, labelled here from headers by rules", "CC0"),
    Source(
        "wikipedia",
        "Wikipedia tables via EDAO-Project/SemanticTableSearchDataset, labelled here by rules",
        "CC BY-SA; MIT",
    ),
    Source("sotab-types", "WDC SOTAB v2, via wbsg-uni-mannheim/TabAnnGPT", "none stated"),
    Source("sotab-relations", "WDC SOTAB v2, via wbsg-uni-mannheim/TabAnnGPT", "none stated"),
    Source("viznet", "VizNet, via zhempstead/sato", "Apache-2.0"),
    Source("wikitable-types", "TURL's WikiTable set, via TabAnnGPT", "none stated"),
    Source("wikidata", "SemTab 2020 round 4, via binh-vu/sm-datasets", "MIT"),
    Source(
        "generated",
        "Made here with Faker, python-stdnum, phonenumbers and pycountry, from values of the other"
        " sources, and from names in subsets of Freebase, DBpedia, YAGO, CoDEx and Wikipedia",
        "MIT, LGPL-2.1, Apache-2.0, LGPL-2.1 (the libraries); the graphs' own",
    ),
)

COLUMN_BUDGETS = {
    "portals": 20_000,
    "wikipedia": 26_000,
    "sotab-types": 1_300,
    "sotab-relations": 3_000,
    "viznet": 3_500,
    "wikitable-types": 500,
    "wikidata": 4_500,
    "generated": 100_000,
}
"""The most columns that each source gives, for training and validation together."""

HELD_OUT = 0.06
"""The share of each of those sources that is kept for validation."""

_MAPPED = ("sotab-types", "sotab-relations", "viznet", "wikitable-types", "wikidata")
_MAX_WIDTH = 12


def build_corpus(data: Path, seed: int = 0) -> tuple[list[Table], list[Table]]:
    """The training tables and the validation tables, from the data folder."""
    rng = random.Random(seed)
    graph = Graph.load(data)
    training, validation = _opendata(data, graph, rng)
    repeats = [repeat for table in training for repeat in _resample(table, rng)]

    for source, tables in _labelled_sources(data, graph, rng):
        chosen = select_balanced(tables, COLUMN_BUDGETS[source], _MAX_WIDTH, rng)
        for table in chosen:
            # A portal's tables copy one another, so each portal falls on one side.
            group = table.id.split("/")[0] if source == "portals" else table.id
            held_out = random.Random(f"{seed} {group}").random() < HELD_OUT
            (validation if held_out else training).append(sample_rows(table, MAX_ROWS, rng))

    def finish(real: list[Table], extra: list[Table], split: str, share: float) -> list[Table]:
        split_rng = random.Random(f"{seed} {split}")
        pools = collect_pools(real, graph, held_out=split == "validation")
        n_columns = round(COLUMN_BUDGETS["generated"] * share)
        generated = generate_tables(n_columns, pools, split_rng, split)
        return [with_unrelated(table, split_rng) for table in real + extra] + generated

    return (
        finish(training, repeats, "training", 1 - HELD_OUT),
        finish(validation, [], "validation", HELD_OUT),
    )


def _opendata(data: Path, graph: Graph, rng: random.Random) -> tuple[list[Table], list[Table]]:
    training, validation = (
        read_tables(data, f"opendata/{split}", "opendata") for split in ("train", "valid")
    )
    everyday = {names[0] for table in training for names in table.types.values()} - {OTHER}

    def prepare(tables: list[Table]) -> list[Table]:
        return [sample_rows(widen_opendata(t, everyday, graph), MAX_ROWS, rng) for t in tables]

    return prepare(training), prepare(validation)


def _resample(table: Table, rng: random.Random) -> Iterator[Table]:
    """Open data is most like what users bring, so it counts again, with other rows and columns."""
    for repeat, n_rows in enumerate((rng.randint(10, 20), rng.randint(2, 9)), start=1):
        kept = [
            i
            for i in range(len(table.columns))
            if rng.random() < (0.95 if i in table.types else 0.55)
        ]
        if kept:
            part = sample_rows(table.select_columns(kept), n_rows, rng)
            yield replace(part, id=f"{table.id}#{repeat}")


def _labelled_sources(
    data: Path, graph: Graph, rng: random.Random
) -> Iterator[tuple[str, list[Table]]]:
    portals = read_tables(data, "unlabelled/opendata", "portals")
    yield "portals", [label_from_headers(table, "opendata", graph) for table in portals]
    yield (
        "wikipedia",
        [
            _unlink(label_from_headers(table, "wikipedia", graph), rng)
            for part in (0, 1)
            for table in read_tables(data, f"unlabelled/wikipedia-{part}", "wikipedia")
        ],
    )
    for source in _MAPPED:
        tables = read_tables(data, f"{source}/train", source)
        yield source, [map_labels(table, source) for table in tables]


def _unlink(table: Table, rng: random.Random) -> Table:
    """A linked cell holds its page's title, whose bracket would give the type away."""
    if rng.random() < 0.05:
        return table
    return replace(table, columns=[list(map(plain_name, column)) for column in table.columns])
