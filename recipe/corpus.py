"""The built-in model's training and validation tables."""

import random
import string
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from recipe.company import Split, column_labels, company_tables
from recipe.generated.pools import collect_pools
from recipe.generated.tables import generate_tables
from recipe.graph import Graph, plain_name
from recipe.headers import label_from_headers, relate_from_headers, with_unrelated
from recipe.labels import (
    MAX_ROWS,
    fitting_relations,
    read_tables,
    sample_rows,
    select_balanced,
    with_types,
)
from recipe.mapped import map_labels, narrowed, widen_opendata
from recipe.vocabulary import descendants
from watchog.headers import header_words
from watchog.table import OTHER, Table


class Source(NamedTuple):
    name: str
    """What the ids of its tables start with."""
    origin: str
    licence: str


SOURCES = (
    Source(
        "company",
        "Demo and test data of about 100 public projects, model-labelled here",
        "Apache-2.0, MIT, BSD, CC0, CC BY, CC BY-SA and Unlicense, by project",
    ),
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
    "portals": 14_000,
    "wikipedia": 20_000,
    "sotab-types": 1_300,
    "sotab-relations": 3_000,
    "viznet": 3_500,
    "wikitable-types": 500,
    "wikidata": 4_500,
    "generated": 90_000,
}
"""The most columns that each source gives, for training and validation together."""

HELD_OUT = 0.06
"""The share of each of those sources that is kept for validation."""

_MAPPED = ("sotab-types", "sotab-relations", "viznet", "wikitable-types", "wikidata")
_MAX_WIDTH = 12
_COMMENTS = ("{0}", "{0}", "The {0}.", "{0} of the {1}", "The {0} for this record", "Holds {0}", "")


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
        return [narrowed(with_unrelated(table, split_rng)) for table in real + extra] + generated

    training = finish(training, repeats, "training", 1 - HELD_OUT)
    # Types are calibrated on tables like users' own, since the rest are easier.
    validation = [
        table if table.id.startswith("opendata:") else with_types(table, {})
        for table in finish(validation, [], "validation", HELD_OUT)
    ]
    for table in _company(data, "train", rng):
        training += [_accepting(table), *_resample(table, rng)]
    return training, validation + [_accepting(table) for table in _company(data, "valid", rng)]


def _company(data: Path, split: Split, rng: random.Random) -> Iterator[Table]:
    """With the relations that were labelled, and those of the rest that header rules find."""
    labelled = {r.label for table in company_tables(data, split) for r in table.relations}
    for table in company_tables(data, split):
        if not table.types:
            continue
        taken = {frozenset(relation[:2]) for relation in table.relations}
        relations = table.relations + [
            relation
            for relation in relate_from_headers(table, "opendata").relations
            if relation.label not in labelled and frozenset(relation[:2]) not in taken
        ]
        # The types of these pairs would fit a labelled relation, which makes them telling.
        telling = [
            (a, b)
            for a, b in combinations(sorted(table.types), 2)
            if (fitting := fitting_relations(table, a, b) + fitting_relations(table, b, a))
            and labelled.issuperset(fitting)
        ]
        table = with_unrelated(replace(table, relations=relations), rng)
        unrelated = table.unrelated + rng.sample(telling, min(len(telling), 2 * len(table.types)))
        unrelated = [pair for pair in unrelated if frozenset(pair) not in taken]
        yield replace(table, id=f"company:{table.id}", unrelated=unrelated)


def _accepting(table: Table) -> Table:
    """Where the guide accepts several types, any will do but one that the label is a kind of."""
    labels = column_labels()[table.id.removeprefix("company:")]
    fitting = {
        i: [type_, *(x for x in labels[i].accepted if type_ not in descendants(x))]
        for i, (type_,) in table.types.items()
    }
    return with_types(table, fitting)


def _commented(table: Table, rng: random.Random) -> Table:
    """No source has comments, so headers stand in for them, half of them beside opaque names."""
    headers = table.headers or []
    comments = [
        rng.choice(_COMMENTS).format(" ".join(header_words(header)), table.name)
        for header in headers
    ]
    if rng.random() < 0.5:
        headers = ["".join(rng.choices(string.ascii_uppercase, k=5)) for _ in headers]
    return replace(table, headers=headers, comments=comments)


def _opendata(data: Path, graph: Graph, rng: random.Random) -> tuple[list[Table], list[Table]]:
    training, validation = (
        read_tables(data, f"opendata/{split}", "opendata") for split in ("train", "valid")
    )
    everyday = {names[0] for table in training for names in table.types.values()} - {OTHER}

    def prepare(tables: list[Table]) -> list[Table]:
        return [sample_rows(widen_opendata(t, everyday, graph), MAX_ROWS, rng) for t in tables]

    return prepare(training), prepare(validation)


def _resample(table: Table, rng: random.Random) -> Iterator[Table]:
    """Tables like users' own count again, with other rows and columns."""
    for repeat, n_rows in enumerate((rng.randint(10, 20), rng.randint(2, 9)), start=1):
        kept = [
            i
            for i in range(len(table.columns))
            if rng.random() < (0.9 if i in table.types else 0.4)
        ]
        if kept:
            part = sample_rows(table.select_columns(kept), n_rows, rng)
            if repeat == 2 and rng.random() < 0.15:
                part = _commented(part, rng)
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
