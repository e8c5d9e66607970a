"""What past releases stored still opens, and means what it meant. See README.md here."""

import json
import tarfile
from pathlib import Path

import duckdb
import pytest

import watchog
from watchog.table import Context, Relation, Table

FIRST, SECOND = "499e800", "1b4cd68"
SCANNED = "/srv/data/lake"
"""Where the tables were when they were scanned."""


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    def into_working_folder(commit):
        with tarfile.open(Path(__file__).with_name(f"{commit}.tar.zst")) as archive:
            archive.extractall(tmp_path)
        monkeypatch.chdir(tmp_path / commit)

    return into_working_folder


def json_lines(*paths):
    return [json.loads(x) for path in paths for x in Path(path).read_text("utf-8").splitlines()]


def assert_agrees(now, then):
    """Later releases may add fields, and processors differ in a float's last digits."""
    match then:
        case dict():
            for key, value in then.items():
                assert_agrees(now[key], value)
        case list():
            for pair in zip(now, then, strict=True):
                assert_agrees(*pair)
        case _:
            assert now == pytest.approx(then, abs=1e-3)


@pytest.mark.parametrize(("commit", "version"), [(FIRST, 1), (SECOND, 2)])
def test_a_model_gives_the_answers_that_it_gave(unpack, commit, version):
    unpack(commit)
    assert json.loads(Path("model/model.json").read_bytes())["format_version"] == version
    annotator = watchog.Annotator.load("model")
    answers = [annotator.annotate(x).to_dict() for x in watchog.read_tables("questions.jsonl")]
    assert_agrees(answers, json_lines("answers.jsonl"))


def test_records_keep_every_field(unpack):
    unpack(FIRST)
    operas, bare = watchog.read_tables("records.jsonl.gz")
    expected = Table(
        "operas",
        [["Verdi", "Bizet"], ["Aida", "Carmen"], ["1871"], []],
        ["Composer", "Opera", "Première", "Notes"],
        types={0: ["person_name"], 3: ["other"]},
        possible_types={2: ["year", "count"]},
        relations=[Relation(0, 1, "composer-work"), Relation(-1, 1, "lists")],
        unrelated=[(0, 2)],
        evidence=[{"method": "query", "confidence": 0.9}, {"method": "graph"}],
        links=[[["Giuseppe Verdi"], ["Georges Bizet"]], [["Aida"], []], [[]], []],
        context=Context(
            page_title="Operas",
            page_intro="Some operas.",
            section_title="By year",
            section_text="The first two.",
            caption="Premières",
        ),
    )
    assert operas == expected
    assert (bare.id, bare.columns, bare.headers) == ("bare", [["1", "2"]], None)


@pytest.mark.parametrize(
    ("file", "types", "relations"),
    [
        ("customers.csv", {1: "home_town"}, [(2, 0, "mailbox_of")]),
        ("products.csv", {1: "weight", 2: None}, []),
        ("members.csv", {}, []),  # Its one question was skipped.
        ("parcels.xlsx", {2: "home_town"}, []),
        ("shop.sqlite", {0: "sku"}, []),
    ],
)
def test_a_label_stores_answers_apply(unpack, file, types, relations):
    unpack(FIRST)
    found = watchog.annotate(f"lake/{file}", "model", labels="team.labels")
    assert {x.index: x.type for x in found.columns if x.by_person} == types
    assert [(x.subject, x.object, x.relation) for x in found.relations if x.by_person] == relations


def test_a_scan_folder_resumes_and_keeps_its_results(unpack):
    def results():
        return {x["id"]: x for x in json_lines(*Path("catalogue/results").glob("*.jsonl"))}

    unpack(FIRST)
    before, schemas = results(), set(Path("catalogue/schemas").iterdir())
    Path("new.csv").write_text("name,city\nAna Berg,Oslo\nIvo Dahl,Lima\n")
    # The tables' folder is away, so what is known of them can come only from the stored state.
    summary = watchog.scan(
        [SCANNED, "new.csv"],
        "catalogue",
        model="model",
        labels="team.labels",
        samples=True,
        write_schemas=True,
        workers=1,
    )
    assert (summary.tables, summary.scanned, summary.unreachable, summary.dropped) == (6, 1, 5, 0)
    assert_agrees(results(), before)
    assert [column["type"] for column in results()["new.csv"]["columns"]] == ["person", "city"]
    assert schemas < set(Path("catalogue/schemas").iterdir())

    with duckdb.connect() as database:
        query = (
            "SELECT table_id, personal FROM 'catalogue/columns.parquet' WHERE type = 'home_town'"
        )
        found = set(database.sql(query).fetchall())
    assert found == {("lake/customers.csv", True), ("lake/parcels.xlsx", True)}


@pytest.mark.parametrize(
    ("search", "answers"), [("similar", "similar.jsonl"), ("suggest_columns", "suggestions.jsonl")]
)
def test_an_index_gives_the_answers_that_it_gave(unpack, search, answers):
    unpack(FIRST)
    questions = list(watchog.read_tables("questions.jsonl"))[:3]
    found = getattr(watchog, search)(questions, "lake.index", top=2)
    assert_agrees([each.to_dict() for each in found], json_lines(answers))
