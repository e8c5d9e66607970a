"""What a scan writes, and what a second one redoes, keeps and drops."""

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

from watchog import read_tables
from watchog.cli.main import main
from watchog.errors import UsageError, WatchogError
from watchog.labels import Answer, LabelStore, Snapshot
from watchog.model.folder import ModelFolder
from watchog.scan import scan


def test_the_lines_are_those_of_annotate_and_a_bad_file_stops_nothing(lake, capsys):
    lake.add("people.csv")
    lake.add("deep/records.jsonl", '{"id": "t1", "columns": [["a"]]}\n{"id": "t2", "columns": []}')
    lake.add(os.fsdecode(b"caf\xe9.csv"))
    bad = lake.add("bad.xlsx", b"PK\x03\x04 not a workbook")
    assert main(["annotate", str(lake.path), "--format", "json"]) == 1
    expected = capsys.readouterr().out.splitlines()

    assert main(["scan", str(lake.path), "--out", str(lake.out)]) == 1

    assert lake.lines() == expected
    assert len(expected) == 4
    assert list(lake.errors()) == [str(bad)]
    printed = capsys.readouterr()
    assert not printed.out
    assert lake.errors()[str(bad)] in printed.err
    assert "4 of 4 scanned" in printed.err
    assert "4 tables in" in printed.err


def test_only_changes_are_redone_and_deletions_are_dropped(lake):
    kept, edited, deleted, spoilt = (lake.add(f"{name}/t.csv") for name in "abcd")
    scan(lake.path, lake.out)
    page_written = (lake.out / "catalogue.html").stat().st_mtime_ns
    assert scan(lake.path, lake.out).scanned == 0
    assert (lake.out / "catalogue.html").stat().st_mtime_ns == page_written

    before = edited.stat()
    edited.write_text(lake.people.replace("joined", "leaved"))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    deleted.unlink()
    spoilt.write_bytes(bytes(range(256)))
    added = lake.add("e.csv")
    summary = scan(lake.path, lake.out)

    assert (summary.scanned, summary.unchanged, summary.dropped, summary.errors) == (3, 1, 1, 1)
    assert lake.ids() == [str(kept), str(edited), str(added)]
    assert lake.results()[str(edited)]["columns"][2]["header"] == "leaved"
    assert str(deleted) not in (lake.out / "catalogue.html").read_text()

    spoilt.write_text(lake.people)
    assert scan(lake.path, lake.out).tables == 4
    assert not lake.errors()


def test_another_model_redoes_everything_and_a_copy_of_the_same_one_nothing(lake, tmp_path):
    path = lake.add("people.csv")
    model = ModelFolder.read()
    model.write(tmp_path / "copy", "")
    types = model.tasks["types"]
    silent = replace(types, calibration=replace(types.calibration, threshold=2))
    replace(model, tasks={"types": silent}).write(tmp_path / "silent", "")

    scan(lake.path, lake.out)
    assert scan(lake.path, lake.out, model=tmp_path / "copy").scanned == 0
    assert scan(lake.path, lake.out, model=tmp_path / "silent").scanned == 1
    assert {column["type"] for column in lake.results()[str(path)]["columns"]} == {None}


def test_a_change_of_labels_redoes_the_labelled_tables_alone(lake, monkeypatch):
    monkeypatch.chdir(lake.path.parent)
    path = lake.add("people.csv")
    lake.add("other.csv")
    store = LabelStore(lake.path / "labels.db", create=True)
    scan("lake", lake.out, labels=store.path)
    [table] = read_tables(path)
    store.add([Answer(Snapshot.of(table), (1,), "work_login")])

    summary = scan("lake", lake.out, labels=store.path)

    assert (summary.scanned, summary.unchanged, summary.tables) == (1, 1, 2)
    column = lake.results()["lake/people.csv"]["columns"][1]
    assert (column["type"], column["by_person"]) == ("work_login", True)
    assert "work_login" in (lake.out / "catalogue.html").read_text()
    assert scan("lake", lake.out, labels=store.path).scanned == 0
    # The store is now one more file of the lake. It is opened, and gives no table.
    summary = scan("lake", lake.out)
    assert (summary.scanned, summary.unchanged, summary.tables) == (2, 1, 2)
    assert "work_login" not in "".join(lake.lines())


def test_overlapping_sources_and_the_scans_own_files_are_not_counted_twice(lake, monkeypatch):
    monkeypatch.chdir(lake.path)
    path = lake.add("a/people.csv")
    lake.out = lake.path / "catalogue"
    for _ in range(2):
        scan([lake.path, "a", "./a/*.csv", path], lake.out)
        assert lake.ids() == [str(path)]


@pytest.mark.parametrize("leaves_a_mount_point", [False, True])
def test_a_folder_that_is_out_of_reach_keeps_its_results(lake, leaves_a_mount_point):
    paths = [str(lake.add(name)) for name in ("a.csv", "b/c.csv")]
    scan(lake.path, lake.out)
    lake.path.rename(lake.path.with_name("away"))
    if leaves_a_mount_point:
        lake.path.mkdir()

    summary = scan(lake.path, lake.out)

    assert (summary.unreachable, summary.dropped, summary.errors) == (2, 0, 1)
    assert lake.ids() == paths
    assert scan(lake.path, lake.out, overwrite=True).dropped == 2
    assert not lake.ids()


@pytest.mark.parametrize("source", ["", "*.csv", "a.csv"])
def test_deleting_the_last_file_drops_it(lake, source):
    path = lake.add("a.csv")
    scan(lake.path / source, lake.out)
    path.unlink()
    assert scan(lake.path / source, lake.out).dropped == 1
    assert not lake.ids()


def test_a_source_that_is_left_out_is_dropped_only_if_deleted_or_on_request(lake):
    first, second, third = (lake.add(f"{name}.csv") for name in "abc")
    scan([first, second, third], lake.out)
    third.unlink()
    with pytest.raises(UsageError, match=r"b\.csv, which this scan does not name"):
        scan(first, lake.out)
    assert len(lake.ids()) == 3
    assert scan([first, second], lake.out).dropped == 1
    assert scan(first, lake.out, overwrite=True).dropped == 1
    assert lake.ids() == [str(first)]


def test_a_commit_to_a_write_ahead_log_counts_as_a_change(lake):
    with closing(sqlite3.connect(lake.path / "shop.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE a (x); CREATE TABLE b (y)")
        scan(lake.path, lake.out)
        db.executescript("CREATE TABLE c (z)")
        assert scan(lake.path, lake.out).tables == 3


def test_a_locked_database_keeps_its_results(lake):
    path = lake.path / "shop.duckdb"
    with duckdb.connect(path) as db:
        db.execute("CREATE TABLE a AS SELECT 1 AS x")
    scan(lake.path, lake.out)
    with duckdb.connect(path) as db:
        db.execute("INSERT INTO a VALUES (2)")
        summary = scan(lake.path, lake.out)
    assert (summary.tables, summary.errors) == (1, 1)


def test_files_removed_from_the_folder_come_back_without_a_rescan(lake):
    lake.add("people.csv")
    scan(lake.path, lake.out)
    lines = lake.lines()
    shutil.rmtree(lake.out / "results")
    (lake.out / "columns.parquet").unlink()
    assert scan(lake.path, lake.out).scanned == 0
    assert lake.lines() == lines
    assert (lake.out / "columns.parquet").exists()


def test_a_newer_or_damaged_folder_is_refused(lake):
    scan(lake.path, lake.out)
    with closing(sqlite3.connect(lake.out / "scan.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(WatchogError, match="newer Watchog"):
        scan(lake.path, lake.out)
    (lake.out / "scan.sqlite").write_text("not a database, though long enough to be one")
    with pytest.raises(WatchogError, match="damaged"):
        scan(lake.path, lake.out)


def test_a_folder_of_other_files_is_never_written_to(lake):
    path = lake.add("errors.csv")
    assert main(["scan", str(path), "--out", str(lake.path), "--overwrite"]) == 2
    assert list(lake.path.iterdir()) == [path]
    assert path.read_text() == lake.people


@pytest.mark.parametrize(
    "arguments", [["--workers", "0"], ["--timeout", "0"], ["--address", "127.0.0.1:1"], ["-"]]
)
def test_a_wrong_call_writes_nothing(lake, arguments):
    assert main(["scan", str(lake.path), *arguments, "--out", str(lake.out)]) == 2
    assert not lake.out.exists()


@pytest.mark.parametrize("with_schemas_first", [False, True])
def test_a_scan_removes_only_the_schemas_that_it_wrote(lake, with_schemas_first):
    lake.add("people.csv")
    gone = lake.add("gone.csv")
    scan(lake.path, lake.out, write_schemas=with_schemas_first)
    schemas = lake.out / "schemas"
    mine = [schemas / "mine-0123abcd.schema.json", lake.out / ".watchog-notes" / "a.txt"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("{}")
    gone.unlink()

    scan(lake.path, lake.out, write_schemas=with_schemas_first)
    assert len(list(schemas.iterdir())) == (3 if with_schemas_first else 1)
    scan(lake.path, lake.out)
    assert list(schemas.iterdir()) == mine[:1]
    assert mine[1].exists()
