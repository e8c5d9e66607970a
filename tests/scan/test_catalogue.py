"""The Parquet files in DuckDB, and schemas in their validators."""

import json
import shutil
from datetime import date

import duckdb
import frictionless
import pytest
from csvw import CSVW

from watchog import read_tables
from watchog.labels import Answer, LabelStore, Snapshot
from watchog.scan import scan

pytestmark = pytest.mark.usefixtures("in_process")


def label(lake, path, labels):
    """People's answers, so that a test does not depend on what the model says."""
    store = LabelStore(lake.path / "labels.db", create=True)
    [table] = read_tables(path)
    store.add([Answer(Snapshot.of(table), columns, name) for columns, name in labels.items()])
    return store.path


def test_cell_values_are_stored_only_while_they_are_asked_for(lake):
    lake.add("people.csv")
    scan(lake.path, lake.out, write_schemas=True)
    assert b"Okafor" not in lake.stored_bytes()
    scan(lake.path, lake.out, samples=True)
    assert "Okafor" in (lake.out / "catalogue.html").read_text()
    assert "Okafor" not in "".join(lake.lines())
    shutil.rmtree(lake.path)
    assert scan(lake.path, lake.out).tables == 1
    assert b"Okafor" not in lake.stored_bytes()


def test_the_parquet_files_answer_sql(lake):
    header = 'a "b",\r\nc\\'
    record = {"id": "odd", "headers": [header, "\0\ud800"], "columns": [["1"], ["2"]]}
    lake.add("odd.jsonl", json.dumps(record))
    staff = lake.add("staff.csv")
    scan(lake.path, lake.out, labels=label(lake, staff, {(1,): "email", (0, 2): "hired"}))

    def query(columns, name, condition):
        return duckdb.sql(
            f"SELECT {columns} FROM '{lake.out}/{name}.parquet' {condition}"
        ).fetchall()

    assert query("table_id, n_rows, n_columns", "tables", "") == [("odd", 1, 2), (str(staff), 4, 3)]
    assert query("header", "columns", "WHERE table_id = 'odd'") == [(header,), ("\0\\ud800",)]
    assert query("position, type, personal, confidence", "columns", "WHERE by_person") == [
        (1, "email", True, 1.0)
    ]
    assert query("privacy, categories, data_type, broader", "columns", "WHERE by_person") == [
        ("yes", ["contact"], "text", [])
    ]
    for verdict, personal in query("privacy, personal", "columns", ""):
        assert personal is {"yes": True, "no": False, "possible": None, "unread": None}[verdict]
    assert query("subject, object, relation", "relations", "WHERE by_person") == [(0, 2, "hired")]


def test_the_validators_accept_each_file_with_its_schemas(lake, monkeypatch):
    monkeypatch.chdir(lake.path.parent)
    files = {
        "people.csv": lake.people,
        "odd names.csv": lake.people.replace("name,email,joined", "_full name,e-mail (%),Début"),
        "bom.csv": "\ufeff" + lake.people.replace("\n", "\r\n"),
        "semicolons.csv": lake.people.replace(",", ";").replace("Maria", "Zoé").encode("cp1252"),
        "tabs.tsv": lake.people.replace(",", "\t"),
        "typed.csv": "n,price,born,seen,at,paid\n"
        "1,2.50,31.12.1990,2024-01-31 09:15:00,09:15,true\n"
        "NA,,1.2.1985,2024-02-01 17:00:59,17:00,FALSE\n"
        "3,1e3,n/a,NULL,23:59,True\n"
        "-4,7,28.02.2001,2024-03-09 00:00:01,00:01,false\n",
        "titled.csv": "Members in 2022,,\n" + lake.people,
    }
    for name, content in files.items():
        lake.add(name, content)
    lake.add("objects.json", '[{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]')
    labels = label(lake, lake.path / "people.csv", {(1,): "email", (2,): "date"})
    scan("lake", lake.out, labels=labels, write_schemas=True)

    schemas = [json.loads(x.read_text()) for x in lake.out.glob("schemas/*.schema.json")]
    assert len(schemas) == 8
    for schema in schemas:
        dialect = frictionless.Dialect(header_rows=[2 if "titled" in schema["title"] else 1])
        loaded = frictionless.Schema.from_descriptor(schema)
        report = frictionless.Resource(schema["title"], schema=loaded, dialect=dialect).validate()
        assert report.valid, report.flatten(["message"])
    [people] = [schema for schema in schemas if schema["title"] == "lake/people.csv"]
    assert people["fields"][2]["rdfType"] == "https://schema.org/Date"
    [typed] = [schema for schema in schemas if schema["title"] == "lake/typed.csv"]
    kinds = "integer number date datetime time boolean"
    assert [field["type"] for field in typed["fields"]] == kinds.split()

    documents = list(lake.out.glob("schemas/*.csv-metadata.json"))
    assert len(documents) == len(files)
    for document in documents:
        described = CSVW(str(document), validate=True)
        assert described.is_valid, (document, [str(x.message) for x in described.warnings])
        assert len(list(described.tables[0])) == 4
        if document.name.startswith("typed"):
            second = list(described.tables[0])[1]
            assert (second["n"], second["born"].date()) == (None, date(1985, 2, 1))
