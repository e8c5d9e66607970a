"""Fit the model that infers joins: `python -m recipe.joins --data DIR`.

Databases that declare their keys are exported to CSV files, which declare nothing.
"""

import csv
import gzip
import json
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import batched
from pathlib import Path
from random import Random
from typing import NamedTuple
from zlib import crc32

import cyclopts
import numpy as np

import watchog
from watchog.annotation import Annotation, ColumnAnnotation
from watchog.catalogue.joins.columns import ColumnStore
from watchog.catalogue.joins.disk import Scratch
from watchog.catalogue.joins.inference import MODEL, map_evidence
from watchog.catalogue.joins.names import Names, packed, parse_header, parse_table_name
from watchog.catalogue.joins.sketch import Sketch
from watchog.io.formats.duck import quote
from watchog.io.values import cell_text
from watchog.model.arrays import ranks_of
from watchog.output import replacing

SPIDER = ("cloudera/spiderman", "LeLuven/MachineSpider")
"""The same databases in English and in German."""
HELD_OUT = {
    "netbox-community/netbox-demo-data": "valid",
    "datadotworld/cwd-benchmark-data": "valid",
    "oracle-samples/db-sample-schemas": "test",
    "hmcts/opal-fines-service": "test",
    "ministryofjustice/prison-api": "test",
}

N_MEMBERS, N_HIDDEN, N_STEPS, WEIGHT_PENALTY = 4, 16, 800, 2e-4
ROLES = "approved_by created_by updated_by assigned_to owner_id reviewer author_id sales_rep_id"
PARENTS = "parent_id parent_id parent previous_id replaces_id original_id"
BOSSES = "manager_id reports_to supervisor_id mgr"
QUALIFIERS = ["default", "primary", "source", "target", "billing", "current", "last"]
CODES = "code sku reference serial handle external_id label"
THINGS = "item part contact subject source linked_to holder unit"
MEASURES = "rating quantity priority level floor n_items sort_order version attempts line_number"

type Place = tuple[str, str]
"""A table's name, and a header."""


class Database(NamedTuple):
    name: str
    is_spider: bool
    file: Path
    joins: set[tuple[Place, Place]]
    """The declared keys. Each part of a composite one counts."""


class Example(NamedTuple):
    tables: dict[str, Annotation]
    joins: set[tuple[Place, Place]]


def databases(data: Path, split: str) -> Iterator[Database]:
    """Spider is split by name, so that translations stay together, and the others by source."""
    with gzip.open(data / "company" / "databases.jsonl.gz") as lines:
        records = list(map(json.loads, lines))
    for record in records:
        name, is_spider = Path(record["file"]).name.partition(".")[0], record["source"] in SPIDER
        by_name = ("test", "valid", "train", "train", "train")[crc32(_untranslated(name)) % 5]
        if split == (by_name if is_spider else HELD_OUT.get(record["source"], "train")):
            joins = {
                ((key["from_table"], own), (key["to_table"], other))
                for key in record["foreign_keys"]
                for own, other in zip(key["from_columns"], key["to_columns"], strict=True)
            }
            yield Database(name, is_spider, data / "company" / record["file"], joins)


def _untranslated(name: str) -> bytes:
    """Databases such as `college_1` and `college_2` stay together too."""
    return name.lower().partition("_")[2].rstrip("_0123456789").encode()


def export(database: Database, lake: Path) -> Path:
    """Write a folder with a CSV file for each table."""
    (folder := lake / database.name).mkdir(parents=True)
    content = bytearray(gzip.decompress(database.file.read_bytes()))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.deserialize(content)
        connection.text_factory = lambda text: text.decode(errors="replace")
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            rows = connection.execute(f"SELECT * FROM {quote(name)}")
            with open(folder / f"{name}.csv", "w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(column[0] for column in rows.description)
                writer.writerows(map(cell_text, row) for row in rows)
    return folder


def annotated(database: Database, annotator: watchog.Annotator) -> Example:
    with tempfile.TemporaryDirectory() as lake:
        files = sorted(export(database, Path(lake)).iterdir())
        tables = watchog.read_tables(files, on_error=lambda _: None)
        found = annotator.annotate_tables(tables)
        return Example({Path(x.id).stem: x for x in found}, database.joins)


def fit_joins(*, data: Path, model: Path | None = None, out: Path = MODEL) -> None:
    """Fit on the training databases, with the types that `model` gives their columns."""
    annotator = watchog.Annotator.load(model)
    fit([annotated(database, annotator) for database in databases(data, "train")], out)


def fit(examples: list[Example], out: Path) -> None:
    rng = Random(0)
    # There are few databases of real applications, so each counts several times.
    examples = examples + [x for x in examples if len(x.tables) > 20]
    lakes = [
        _lake(lake, rng)
        for changes in CHANGES
        for lake in batched(_changed(examples, changes, rng), 8, strict=False)
    ]
    names = lakes[0][0]
    inputs, sizes, answers = (np.concatenate([lake[i] for lake in lakes]) for i in (1, 2, 3))
    hidden, bias, output, output_bias = _train(inputs, sizes, answers)
    stored = {
        "hidden": dict(zip(names, hidden.tolist(), strict=True)),
        "hidden_bias": bias.tolist(),
        "output": output.tolist(),
        "output_bias": output_bias.tolist(),
    }
    with replacing(out, overwrite=True) as draft:
        draft.write_text(json.dumps(stored).replace("], ", "],\n") + "\n")


def _changed(examples: list[Example], changes: list, rng: Random) -> Iterator[Example]:
    for example in rng.sample(examples, len(examples)):
        for change in changes:
            example = change(example, rng)
        yield example


def _lake(examples: Iterable[Example], rng: Random) -> tuple:
    """Several databases as one scan. The features, each column's number of keys, and the truth."""
    places, sketches, owners, joins = [], [], [], set()
    for number, example in enumerate(examples):
        n_folders = 1 + (len(example.tables) >= 4 and rng.random() < 0.2)
        joins |= {((number, *own), (number, *other)) for own, other in example.joins}
        for name, annotation in example.tables.items():
            places.append(f"/{number}.{rng.randrange(n_folders)}/{name}")
            sketches.append(Sketch.of(annotation))
            owners.append((number, name))

    def labelled(columns, pairs, features) -> dict[str, np.ndarray]:
        named = [
            (*owners[table], sketches[table].headers[position])
            for table, position in zip(columns.table, columns["position"], strict=True)
        ]
        ends = [(named[a], named[b]) for a, b in zip(pairs.column, pairs.key, strict=True)]
        return features | {
            "column": columns.rows[pairs.column],
            "is a join": np.array([x in joins for x in ends], bool),
            "refers": np.array([own in referring for own, _ in ends], bool),
        }

    referring = {own for own, _ in joins}
    with Scratch(None) as scratch:
        store = ColumnStore(scratch)
        for place, sketch in zip(places, sketches, strict=True):
            store.add(place, sketch)
        parts = list(map_evidence(store, scratch, labelled))
    features = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    column, answers, refers = map(features.pop, ("column", "is a join", "refers"))
    inputs = np.array(list(features.values()), np.float32).T
    # Some real keys are not declared, so a plain one is not taught as a mistake.
    is_plain = features["table's stem"] & features["column is named id"] & features["fits wholly"]
    is_plain &= features["key is the main key"] & ~(features["far"] | features["own table"])
    kept = ~np.isin(column, column[is_plain & ~refers])
    return list(features), inputs[kept], np.unique_counts(column[kept]).counts, answers[kept]


def _restyled(example: Example, rng: Random) -> Example:
    """As applications' frameworks name things, with columns whose names do not give their key."""
    tables, joins = dict(example.tables), set(example.joins)
    referring, keys = ({join[side] for join in joins} for side in (0, 1))
    main = {}
    for name, annotation in tables.items():
        header = annotation.columns[0].header if annotation.columns else None
        is_key = (name, header) in keys or parse_header(header or "").id_word == "id"
        cells = annotation.table.columns[0] if header else []
        if is_key and (name, header) not in referring and len(set(cells)) == len(cells) > 0:
            main[name] = header
    if rng.random() < 0.6:
        for name, header in main.items():
            first, *rest = tables[name].columns
            if "id" not in [(x.header or "").lower() for x in rest]:
                tables[name] = replace(tables[name], columns=[replace(first, header="id"), *rest])
                joins = {(a, (name, "id") if b == (name, header) else b) for a, b in joins}
                main[name] = "id"

    return _with_unnamed_joins(Example(tables, joins), main, rng)


def _with_unnamed_joins(example: Example, main: dict[str, str], rng: Random) -> Example:
    """Add columns that refer to people, to parents or to codes, and some that only seem to."""
    tables, joins = example

    def add(name: str, headers: str, cells: list[str], key: Place | None = None) -> Place | None:
        annotation, header = tables[name], rng.choice(headers.split())
        if header in [(x.header or "").lower() for x in annotation.columns]:
            return None
        type_ = rng.choice(["count" if headers == MEASURES else "identifier", None])
        column = ColumnAnnotation(len(annotation.columns), header, type_, 1.0, [])
        table = replace(annotation.table, columns=[*annotation.table.columns, cells])
        tables[name] = Annotation(table, [*annotation.columns, column], [])
        joins.update([((name, header), key)] if key else [])
        return name, header

    def first(name: str) -> list[str]:
        return tables[name].table.columns[0]

    def drawn(name: str, pool: list[str]) -> list[str]:
        pool = rng.sample(pool, rng.randint(1 + len(pool) // 5, len(pool)))
        pool += [""] * (rng.random() < 0.4) * (1 + len(pool) // 4)
        return rng.choices(pool, k=len(first(name)))

    are_people = Names(b"".join(packed(parse_table_name(x)) for x in main)).are_people
    people = [name for name, flag in zip(main, are_people, strict=True) if flag]
    long = [name for name in tables if len(first(name)) >= 10]
    for name in list(tables):
        if people and rng.random() < min(0.4, 5 / len(tables)):
            person = rng.choice(people)
            add(name, ROLES, drawn(name, first(person)), (person, main[person]))
        if name in main and rng.random() < (0.5 if name in people else 0.1):
            headers = BOSSES if name in people else PARENTS
            add(name, headers, drawn(name, first(name)), (name, main[name]))
        if rng.random() < 0.15:
            add(name, MEASURES, drawn(name, list(map(str, range(1, rng.choice([4, 6, 11]))))))
        if name in long and (other := rng.choice(long)) != name and rng.random() < 0.2:
            form = rng.choice(["", "P", "AB-", "user"]) + "{}" + rng.choice(["", "X", "@a.org"])
            codes = list(map(form.format, rng.sample(range(10_000, 99_999), len(first(name)))))
            if key := add(name, CODES, codes):
                add(other, f"{CODES} {THINGS}", drawn(other, codes), key)
    return example


def _by_convention(example: Example, rng: Random) -> Example:
    """As an ORM names things: `customer_id` refers to `crm_customer`, and is often left empty."""
    key_of, tables, joins = dict(sorted(example.joins)), {}, set()
    keys = set(key_of.values())
    modules, mark = rng.choice([[""], ["app_"], ["crm_", "core_", "sales_"]]), rng.choice(["", "_"])
    for name, annotation in example.tables.items():
        columns, cells = list(annotation.columns), list(annotation.table.columns)
        for column in annotation.columns:
            header, key = column.header, key_of.get((name, column.header))
            is_plain = key and key[0] != name and key[1] == "id" and (name, header) not in keys
            if is_plain and rng.random() < 0.8:
                words = parse_table_name(key[0]).words
                words = rng.choice([words, words, words[-1:], (rng.choice(QUALIFIERS), *words)])
                own = parse_table_name(name).words
                if words[: len(own)] == own and rng.random() < 0.7:
                    words = words[len(own) :] or words
                if (renamed := "_".join([*words, "id"])) not in [x.header for x in columns]:
                    columns[column.index] = replace(column, header=(header := renamed))
            is_id = column.index and (key or parse_header(header or "").is_id)
            if is_id and rng.random() < 0.3:
                cells[column.index] = [""] * len(cells[column.index])
            joins.update([((name, header), key)] if key else [])
        styled = rng.choice(modules) + mark.join(parse_table_name(name).words)
        tables[name] = Annotation(
            replace(annotation.table, columns=cells, name=styled), columns, []
        )
    return Example(tables, joins)


def _enlarged(example: Example, rng: Random) -> Example:
    """As if some tables were far larger than their samples, which then share few keys or none."""
    factors = {name: rng.choice([1, 1, 3, 30, 1000]) for name in example.tables}
    key_of = dict(sorted(example.joins))

    def factor_of(place: Place, is_key: bool) -> int:
        for _ in range(3):
            place, is_key = key_of.get(place, place), is_key or place in key_of
        return factors.get(place[0], 1) if is_key else 1

    def among(cell: str, factor: int) -> str:
        if cell.isdecimal() and len(cell) < 19:
            return str(max(int(cell) * factor - rng.randrange(factor), 0))
        return cell and f"{cell}{rng.randrange(factor):03}"

    tables, keys = {}, set(key_of.values())
    for name, annotation in example.tables.items():
        table, columns = annotation.table, []
        for column, cells in zip(annotation.columns, table.columns, strict=True):
            is_first_key = column.index == 0 and len(set(cells)) == len(cells)
            place = name, column.header or ""
            factor = factor_of(place, is_first_key or place in keys)
            columns.append([among(x, factor) for x in cells] if factor > 1 else cells)
        table = replace(table, columns=columns)
        if factors[name] > 1 and table.n_rows:
            n_rows = rng.choice([None, table.n_rows * factors[name]])
            table = replace(table, sampled=True, source_rows=n_rows)
        tables[name] = replace(annotation, table=table)
    return Example(tables, example.joins)


CHANGES = (
    [],
    [_restyled],
    [_enlarged],
    [_restyled, _by_convention],
    [_restyled, _by_convention, _enlarged],
)


def _train(inputs: np.ndarray, sizes: np.ndarray, answers: np.ndarray) -> list[np.ndarray]:
    """Several networks, each with a softmax over a column's keys and none, averaged into one."""
    import torch

    torch.manual_seed(0)
    # Slot 0 of each column is for no key, and padding points at it.
    rows, slots = np.repeat(np.arange(len(sizes)), sizes), ranks_of(sizes)
    pairs = np.zeros((len(sizes), sizes.max()), np.int64)
    pairs[rows, slots] = np.arange(len(inputs))
    truth = np.zeros(len(sizes), np.int64)
    truth[rows[answers]] = slots[answers] + 1
    is_padding = torch.tensor(np.arange(sizes.max()) >= sizes[:, None])
    features, pairs, truth = map(torch.tensor, (inputs, pairs, truth))

    first = torch.nn.Linear(inputs.shape[1], N_MEMBERS * N_HIDDEN)
    output = torch.nn.Parameter(torch.randn(N_MEMBERS, N_HIDDEN) / 3)
    output_bias = torch.nn.Parameter(torch.full([N_MEMBERS], -3.0))
    optimiser = torch.optim.Adam([*first.parameters(), output, output_bias])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.04, total_steps=N_STEPS)
    for _ in range(N_STEPS):
        batch = torch.randint(len(sizes), [512])
        hidden = first(features[pairs[batch]]).relu().unflatten(2, output.shape)
        scores = ((hidden * output).sum(3) + output_bias).masked_fill(
            is_padding[batch, :, None], -99
        )
        logits = torch.nn.functional.pad(scores, (0, 0, 1, 0))
        loss = torch.nn.functional.cross_entropy(logits, truth[batch, None].expand(-1, N_MEMBERS))
        size = (first.weight.square().sum() + output.square().sum()) / N_MEMBERS
        optimiser.zero_grad()
        (loss + WEIGHT_PENALTY * size).backward()
        optimiser.step()
        schedule.step()
    weights = first.weight.T, first.bias, output.ravel() / N_MEMBERS, output_bias.mean()
    return [each.detach().double().numpy().round(3) for each in weights]


if __name__ == "__main__":
    cyclopts.run(fit_joins)
