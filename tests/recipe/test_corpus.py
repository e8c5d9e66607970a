import gzip
import json

import pytest

from recipe import company, corpus
from recipe.vocabulary import load_vocabulary, read_toml
from watchog.io.formats.records import from_record, to_record, write_records
from watchog.table import Table


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A small data folder with only the files that may be read: no test split, no GitTables."""
    monkeypatch.setitem(corpus.COLUMN_BUDGETS, "generated", 600)
    mapped = ("sotab-types", "sotab-relations", "viznet", "wikitable-types", "wikidata")
    names = [f"{name}/train" for name in (*mapped, "opendata")] + ["opendata/valid"]
    names += [f"unlabelled/{name}" for name in ("opendata", "wikipedia-0", "wikipedia-1")]
    columns = [["Salem", "Bend"] * 25, [str(n) for n in range(50)]]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        tables = [
            Table(f"{name}-{i}", columns, ["City", "Population"], {0: ["city"], 1: ["other"]})
            for i in range(20)
        ]
        write_records(tables, tmp_path / f"{name}.jsonl.gz")
    (tmp_path / "wikipedia").mkdir()
    for name, line in [("triples", "A\tdirector-film\tB\n"), ("entity-types", "C\tdbo:City\n")]:
        (tmp_path / f"wikipedia/{name}.tsv.gz").write_bytes(gzip.compress(line.encode()))
    write_company_tables(tmp_path / "company")
    return tmp_path


def write_company_tables(folder):
    """Made-up cells under the id of one labelled table of each split."""
    sources, records = read_toml("data/company/splits.toml"), {}
    for id_, labels in company.column_labels().items():
        source = id_.split(":")[0]
        split = next((x for x in ("valid", "test") if source in sources[x]), "train")
        headers = [f"{split}_{i}" for i in range(max(labels) + 1)]
        columns = [[f"{header} {n}" for n in range(12)] for header in headers]
        record = {"id": id_, "source": source, "name": "t", "headers": headers, "columns": columns}
        records.setdefault(split, record)
    folder.mkdir()
    (folder / "databases.jsonl.gz").write_bytes(gzip.compress(b""))
    lines = "\n".join(map(json.dumps, records.values()))
    (folder / "tables.jsonl.gz").write_bytes(gzip.compress(lines.encode()))


def test_company_tables_stay_in_their_split(data):
    seen = [
        {table.headers[0].split("_")[0] for table in tables if table.id.startswith("company:")}
        for tables in corpus.build_corpus(data)
    ]
    assert "train" in seen[0] and seen[0].isdisjoint({"valid", "test"}) and seen[1] == {"valid"}


def test_near_copies_of_held_out_tables_are_dropped():
    headers = ["cust_id", "first_name", "last_name", "zip", "limit"]
    mails = [f"user{n}@example.org" for n in range(9)]
    held_out = [Table("h", [[]] * 5, headers), Table("m", [mails], ["mail"])]
    tables = [
        Table("same headers", [[]] * 5, [x.upper() for x in headers]),
        Table("same values", [mails], ["contact"]),
        Table("alike", [[]] * 5, ["cust_id", "zip", "a", "b", "c"]),
    ]
    assert [table.id for table in company.without_near_copies(tables, held_out)] == ["alike"]


def test_company_labels_are_of_the_vocabulary():
    labels = [x for table in company.column_labels().values() for x in table.values()]
    used = {type_ for label in labels for type_ in (label.type, *label.accepted)}
    assert used <= {*load_vocabulary()["types"], "other", company.SKIP}
    assert {label.personal for label in labels} == {"yes", "arguable", "no"}


def test_splits_are_apart_credited_and_well_formed(data):
    training, validation = corpus.build_corpus(data)
    ids = [table.id for table in training + validation]
    assert len(ids) == len(set(ids))
    assert not any("valid" in table.id for table in training)
    assert sum(table.id.startswith("opendata:") for table in validation) == 20
    assert {id_.split(":")[0] for id_ in ids} <= {source.name for source in corpus.SOURCES}
    for table in training + validation:
        assert from_record(to_record(table)) == table
        assert table.n_rows <= 30


def test_the_seed_decides_the_corpus(data):
    first = corpus.build_corpus(data, seed=1)
    assert corpus.build_corpus(data, seed=1) == first
    assert corpus.build_corpus(data, seed=2) != first
