import gzip

import pytest

from recipe import corpus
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
    return tmp_path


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
