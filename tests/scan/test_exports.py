"""Exports of a database with awkward names. benchmarks/exports.py runs dbt and DataHub on them."""

import csv
import json
import subprocess

import jinja2
import psycopg
import pytest
import yaml

import watchog
from benchmarks.exports import AWKWARD, COMMENT, awkward_schema
from benchmarks.reading_postgres import find_programs, private_server

COMMENTS = """SELECT relname, attname, description FROM pg_description
    JOIN pg_class ON oid = objoid JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)"""


@pytest.fixture(scope="module")
def url():
    if (programs := find_programs()) is None:
        pytest.skip("PostgreSQL is not installed")
    with private_server(programs) as url:
        url = url.replace("+psycopg", "")
        with psycopg.connect(url) as database:
            database.execute(awkward_schema())
        yield url


@pytest.fixture(scope="module")
def catalogue(url, tmp_path_factory):
    out = tmp_path_factory.mktemp("scan")
    assert watchog.scan(url, out, workers=1).tables == 3
    return out


def test_the_dictionary_has_a_line_a_column_and_no_formula(catalogue, tmp_path, command):
    out = tmp_path / "dictionary.csv"
    assert command("export", catalogue, "--to", "csv", "--out", out)[0] == 0
    with out.open(encoding="utf-8", newline="") as file:
        rows = {(x["table_id"].partition("#")[2], x["header"]): x for x in csv.DictReader(file)}
    assert len(rows) == 7 and (AWKWARD, "'=1+1") in rows
    assert rows["orders", "Buyer"]["refers_to"].endswith("#Shop Customers (Customer No)")
    assert rows["Shop Customers", "email"]["categories"] == "contact"
    assert "ann.lee" not in out.read_text("utf-8")

    assert command("export", catalogue, "--to", "csv", "--out", out)[0] == 2
    own = catalogue / "errors.csv"
    assert command("export", catalogue, "--to", "csv", "--out", own, "--overwrite")[0] == 2


def test_dbt_sources_stay_text_under_jinja(catalogue, tmp_path):
    def rendered(text):
        return jinja2.Template(text).render()

    [source] = yaml.safe_load(watchog.export(catalogue, to="dbt", out=tmp_path).read_bytes())[
        "sources"
    ]
    columns = {
        (rendered(table["identifier"]), rendered(column["name"])): column
        for table in source["tables"]
        for column in table["columns"]
    }
    assert (source["database"], source["schema"]) == ("postgres", "public")
    assert {(AWKWARD, "email"), ("Shop Customers", AWKWARD)} < columns.keys()
    assert rendered(columns["Shop Customers", "email"]["description"]) == COMMENT
    assert columns[AWKWARD, "email"]["config"]["tags"] == ["personal", "personal_contact"]
    arguments = {"to": "source('public', 'shop_customers')", "field": '"Customer No"'}
    assert columns["orders", "Buyer"]["data_tests"] == [{"relationships": {"arguments": arguments}}]


def test_datahub_gets_the_names_that_its_own_source_gives(catalogue, tmp_path):
    proposals = json.loads(watchog.export(catalogue, to="datahub", out=tmp_path).read_bytes())
    schemas = {
        x["entityUrn"]: x["aspect"]["json"] for x in proposals if "fields" in x["aspect"]["json"]
    }
    urn = "urn:li:dataset:(urn:li:dataPlatform:postgres,postgres.public.{},PROD)".format
    [key] = schemas[urn("orders")]["foreignKeys"]
    assert key["foreignFields"] == [f"urn:li:schemaField:({urn('Shop Customers')},Customer No)"]
    assert all(each.count(",") == 2 and each.count("(") == 1 for each in schemas)


def test_sql_comments_keep_what_people_wrote(url, catalogue, tmp_path):
    def run(script):
        psql = find_programs() / "psql"
        subprocess.run([psql, url, "-qX", "-v", "ON_ERROR_STOP=1", "-f", script], check=True)
        with psycopg.connect(url) as database:
            return {row[:2]: row[2] for row in database.execute(COMMENTS)}

    script = watchog.export(catalogue, to="sql", out=tmp_path)
    with psycopg.connect(url) as database:
        database.execute("COMMENT ON COLUMN orders.id IS 'Written after the scan'")
    comments = run(script)
    assert comments["orders", "id"] == "Written after the scan"
    assert comments[AWKWARD, "email"].startswith("Watchog: email")
    assert comments["Shop Customers", "email"] == f"{COMMENT}\n{comments[AWKWARD, 'email']}"
    assert run(script) == comments
    watchog.scan(url, tmp_path / "again", workers=1)
    again = watchog.export(tmp_path / "again", to="sql", out=tmp_path / "again.sql")
    assert run(again)["Shop Customers", "email"] == comments["Shop Customers", "email"]
