import csv
import json
import pickle
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import watchog
from watchog.annotation import Annotation, Candidate, ColumnAnnotation, RelationAnnotation
from watchog.cli.main import main
from watchog.labels import Answer, Corrections, LabelStore, Snapshot
from watchog.labels.files import read_corrections, read_labelled
from watchog.labels.matching import match_columns
from watchog.model.task import Label
from watchog.table import Relation, Table

ORDERS = "ref,name,city\nSO-1001,Ann Lee,Leeds\nSO-1002,Bo Chan,York\nSO-1003,Cy Diaz,Hull\n"
LATER_ORDERS = "City,total,name,ref\nBath,12.50,Di Egan,SO-2001\nEly,3.20,Ed Fox,SO-2002\n"


def read(path):
    return next(watchog.read_tables(path))


def correct(table, *answers):
    snapshot = Snapshot.of(table)
    return Corrections([Answer(snapshot, columns, label) for columns, label in answers])


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working directory with a table, and a store of answers about it."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    Path("orders.csv").write_text(ORDERS)
    snapshot, store = Snapshot.of(read("orders.csv")), LabelStore("my.labels", create=True)
    store.add([Answer(snapshot, (0,), "order_code")], {"types": Label("order_code", "Ours.")})
    store.add([Answer(snapshot, (1, 0), "placed"), Answer(snapshot, (2,), "other")])
    return folder


def annotated(capsys, *arguments):
    assert main(["annotate", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_answers_outlast_moved_columns_new_rows_and_another_directory(project, capsys, monkeypatch):
    Path("orders.csv").write_text(LATER_ORDERS)
    monkeypatch.chdir(project.parent)
    arguments = ["project", "--labels", "project/my.labels", "--format", "json"]
    result = json.loads(annotated(capsys, *arguments))
    theirs = {x["index"]: x["type"] for x in result["columns"] if x.get("by_person")}
    assert theirs == {0: None, 3: "order_code"}
    placed = {"subject": 2, "object": 3, "relation": "placed", "confidence": 1, "by_person": True}
    assert placed in result["relations"]


def test_every_format_marks_a_persons_answers(project, capsys):
    def output(format_):
        return annotated(capsys, "orders.csv", "--labels", "my.labels", "--format", format_)

    assert output("table").count("by a person") == output("html").count("by a person<") == 3
    rows = list(csv.DictReader(output("csv").splitlines()))
    assert [row["by_person"] for row in rows] == ["true", "false", "true"]
    assert "placed(1,0) by a person" in rows[0]["relations"]
    frame = watchog.annotate("orders.csv", labels="my.labels").to_frame()
    assert frame["by_person"].tolist() == [True, False, True]


def test_the_store_can_move_with_its_files_or_alone(project, tmp_path):
    shutil.copy("my.labels", tmp_path / "alone.labels")
    assert len(read_corrections(tmp_path / "alone.labels").labels_for(read("orders.csv"))) == 3
    moved = project.rename(tmp_path / "moved")
    assert len(read_corrections(moved / "my.labels").labels_for(read(moved / "orders.csv"))) == 3


def test_a_file_of_the_same_name_elsewhere_is_another_table(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text(ORDERS)
    assert read_corrections(project / "my.labels").labels_for(read("orders.csv")) == {}


def test_a_part_of_a_file_is_told_from_its_other_parts(project):
    sheet = replace(read("orders.csv"), id="orders.csv#Q#1")
    corrections = correct(sheet, ((0,), "order_code"))
    assert corrections.labels_for(replace(sheet, id=f"{project}/orders.csv#Q#1"))
    assert not corrections.labels_for(replace(sheet, id="orders.csv#Q#2"))


def test_frames_are_told_apart_by_their_headers():
    frame = Table("frame", [["1"], ["a"]], ["id", "part"])
    corrections = correct(frame, ((0,), "part_number"))
    assert corrections.labels_for(frame.select_columns([1, 0])) == {(1,): "part_number"}
    assert corrections.labels_for(replace(frame, headers=["id", "patient"])) == {}


def test_records_without_headers_are_told_apart_by_their_cells():
    record = Table("0", [["Leeds", "York", "Hull"]])
    corrections = correct(record, ((0,), "city"))
    assert corrections.labels_for(Table("0", [["York", "Hull", "Leeds", "Ely"]])) == {(0,): "city"}
    assert corrections.labels_for(Table("0", [["Ann", "Bo", "Cy"]])) == {}


def test_a_later_answer_wins_but_a_skip_does_not():
    table = Table("t", [["1"], ["a"]], ["x", "y"])
    answers = [((0,), "a"), ((0,), "b"), ((0,), None), ((0, 1), "owns"), ((1, 0), "holds")]
    assert correct(table, *answers).labels_for(table) == {(0,): "b", (1, 0): "holds"}


def test_a_pairs_answer_replaces_the_models_in_either_direction():
    table = Table("t", [["1"], ["a"], ["b"]], ["x", "y", "z"])
    columns = [ColumnAnnotation(i, "", "a", 0.9, [Candidate("a", 0.9)], ["a"]) for i in range(3)]
    relations = [RelationAnnotation(0, 1, "r", 0.8), RelationAnnotation(0, 2, "r", 0.8)]
    corrections = correct(table, ((1, 0), "other"), ((2,), "b"))
    result = corrections.apply(Annotation(table, columns, relations))
    assert result.relations == relations[1:]
    assert [column.types for column in result.columns] == [["a"], ["a"], ["b"]]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.permutations(range(5)), st.sampled_from([None, ["value"] * 5]))
def test_columns_without_telling_headers_are_found_by_their_values(order, headers):
    def table(rows):
        patterns = ["SO-{}", "Ann{}@example.org", "{}.50", "{}", "7{}"]
        return Table("t", [[each.format(row) for row in rows] for each in patterns], headers)

    matches = match_columns(table(range(100, 120)), table(range(300, 330)).select_columns(order))
    assert matches == {-1: -1} | {old: order.index(old) for old in range(5)}


def test_columns_that_cannot_be_told_apart_lose_their_answers_rather_than_swap_them():
    old, new = Table("t", [["11", "12"], ["13", "14"]]), Table("t", [["21", "22"], ["23", "24"]])
    assert match_columns(old, new) == {-1: -1}
    assert match_columns(old, old.select_columns([1, 0])) == {-1: -1, 0: 1, 1: 0}


def test_a_store_is_labelled_tables_with_each_answer_once(project):
    Path("orders.csv").write_text(LATER_ORDERS)
    LabelStore("my.labels").add([Answer(Snapshot.of(read("orders.csv")), (3,), "invoice_code")])
    before, after = read_labelled("my.labels")
    assert (before.types, before.relations) == ({2: ["other"]}, [Relation(1, 0, "placed")])
    assert (after.types, after.columns[3]) == ({3: ["invoice_code"]}, ["SO-2001", "SO-2002"])


def test_a_csv_of_labels_serves_as_corrections(project):
    Path("labels.csv").write_text("file,column,label\norders.csv,ref,order_code\n")
    assert watchog.annotate("orders.csv", labels="labels.csv").columns[0].type == "order_code"


def test_undoing_leaves_no_trace_of_the_table(project):
    store = LabelStore("my.labels")
    before = store.read()
    secret = Snapshot.of(Table("t", [["a private value"]]))
    step = store.add([Answer(secret, (0,), "x")], {"types": Label("x")})
    assert store.read().fingerprints() != before.fingerprints()
    store.undo(step)
    after = pickle.loads(pickle.dumps(store.read()))
    assert (after.fingerprints(), after.new_labels) == (before.fingerprints(), before.new_labels)
    assert b"private" not in store.path.read_bytes()
    assert store.path.stat().st_mode & 0o077 == 0


def test_a_store_of_format_1_opens(tmp_path):
    with sqlite3.connect(tmp_path / "old.labels") as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text())
    corrections = read_corrections(tmp_path / "old.labels")
    assert corrections.new_labels == {"types": [Label("order_code", "Ours.", personal=True)]}
    (tmp_path / "orders.csv").write_text(ORDERS)
    labels = corrections.labels_for(read(tmp_path / "orders.csv"))
    assert labels == {(0,): "order_code", (1, 0): "placed"}


def test_unusable_stores_get_one_sentence(project, capsys):
    Path("cut.labels").write_bytes(Path("my.labels").read_bytes()[:5000])
    with sqlite3.connect("my.labels") as db:
        db.execute("PRAGMA user_version = 99")
    for path, cause in {
        "my.labels": "newer Watchog",
        "cut.labels": "Cannot use the labels",
        "orders.csv": "holds no labels",
        "absent.labels": "absent.labels",
    }.items():
        assert main(["annotate", "orders.csv", "--labels", path]) == 1
        assert cause in capsys.readouterr().err


def test_another_file_is_never_made_into_a_store(project):
    with pytest.raises(watchog.WatchogError, match="not a label store"):
        LabelStore("orders.csv", create=True)
    assert Path("orders.csv").read_text() == ORDERS
