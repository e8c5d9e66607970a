"""Reading, labelling and trimming tables, as every source of the corpus needs."""

import gzip
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from recipe.vocabulary import relations_by_types
from watchog.io.formats.records import parse_records
from watchog.table import Table, present_values

MAX_ROWS = 30


def read_tables(data: Path, name: str, source: str) -> list[Table]:
    """The tables of one file of the data folder, with ids that start with `source`."""
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [replace(table, id=f"{source}:{table.id}") for table in parse_records(lines, name)]


def with_types(table: Table, candidates: dict[int, list[str]]) -> Table:
    """Replace a table's types. One candidate is a sure label, and several are a partial one."""
    return replace(
        table,
        types={i: names for i, names in candidates.items() if len(names) == 1},
        possible_types={i: names for i, names in candidates.items() if len(names) > 1},
    )


def fitting_relations(table: Table, subject: int, object_: int) -> list[str]:
    """The relations that can join the sure types of two columns."""
    if subject not in table.types or object_ not in table.types:
        return []
    return relations_by_types().get((table.types[subject][0], table.types[object_][0]), [])


def sample_rows(table: Table, n_rows: int, rng: random.Random) -> Table:
    """Keep some rows, in order. A column that is left with no value loses its labels."""
    height = max(map(len, table.columns))
    rows = sorted(rng.sample(range(height), min(n_rows, height)))
    columns = [[column[row] for row in rows if row < len(column)] for column in table.columns]
    return without_empty_labels(replace(table, columns=columns))


def without_empty_labels(table: Table) -> Table:
    filled = {i for i, column in enumerate(table.columns) if present_values(column)}
    return replace(
        table,
        types={i: names for i, names in table.types.items() if i in filled},
        possible_types={i: names for i, names in table.possible_types.items() if i in filled},
        relations=[r for r in table.relations if {r.subject, r.object} <= filled],
        unrelated=[pair for pair in table.unrelated if set(pair) <= filled],
    )


def select_balanced(
    tables: Iterable[Table], n_columns: int, max_width: int, rng: random.Random
) -> list[Table]:
    """Choose about `n_columns` columns' worth of tables, so that rare labels are all kept.

    Each label's tables queue in random order, and a table is as urgent as its best place in any
    queue. A wide table keeps its most urgent columns, and a few others as context.
    """
    tables = [table for table in tables if table.types or table.possible_types]
    rng.shuffle(tables)
    queued: Counter[str] = Counter()
    ranked = []
    for table in tables:
        places: dict[int, float] = {}
        labelled = [((i,), " ".join(n)) for i, n in (table.types | table.possible_types).items()]
        for columns, label in labelled + [(r[:2], r.label) for r in table.relations]:
            queued[label] += 1
            for i in columns:
                places[i] = min(places.get(i, queued[label]), queued[label])
        context = [i for i in range(len(table.columns)) if i not in places]
        kept = sorted(places, key=places.__getitem__)[:max_width]
        kept += rng.sample(context, min(len(context), 1 + len(kept) // 4))
        ranked.append((min(places.values()), table, sorted(kept)))

    chosen = []
    for _, table, kept in sorted(ranked, key=lambda entry: entry[0]):
        if n_columns <= 0:
            break
        chosen.append(table.select_columns(kept))
        n_columns -= len(kept)
    return chosen
