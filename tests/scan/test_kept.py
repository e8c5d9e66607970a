"""What people answered, and what a scan found, stays. What is private stays private."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest

from watchog import ReadOptions, read_tables
from watchog.labels import Answer, LabelStore, Snapshot
from watchog.scan import scan

ROWS = {
    "orders": [("ref", "total"), ("SO-1", 12), ("SO-2", 30)],
    "people": [("ref", "name", "age"), ("P-1", "Ann Lee", 41), ("P-2", "Bo Chan", 35)],
}


def write(path, *names):
    path.unlink(missing_ok=True)
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name in names:
            sheet = book.create_sheet(name)
            for row in ROWS[name]:
                sheet.append(row)
        book.save(path)
        return
    with closing(sqlite3.connect(path)) as db, db:
        for name in names:
            header, *rows = ROWS[name]
            db.execute(f"CREATE TABLE {name} ({', '.join(header)})")
            db.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(header))})", rows)


def answered(lake):
    """By a table's number of columns, the types that a person gave it."""
    return {
        len(x["columns"]): [column["type"] for column in x["columns"] if "by_person" in column]
        for x in lake.results().values()
    }


@pytest.mark.parametrize("name", ["shop.xlsx", "shop.sqlite"])
@pytest.mark.parametrize("before", [["orders"], ["orders", "people"]])
def test_an_answer_outlasts_a_table_that_is_added_or_removed(lake, tmp_path, name, before):
    path, store = lake.path / name, LabelStore(tmp_path / "my.labels", create=True)
    write(path, *before)
    store.add([Answer(Snapshot.of(next(read_tables(path))), (0,), "order_code")])
    write(path, "orders", *["people"] * (len(before) == 1))

    scan(lake.path, lake.out, labels=store.path)

    assert answered(lake) == {2: ["order_code"]} | ({3: []} if len(before) == 1 else {})
    store.add([Answer(Snapshot.of(next(read_tables(path))), (0,), "invoice_code")])
    scan(lake.path, lake.out, labels=store.path)
    assert answered(lake)[2] == ["invoice_code"]


@pytest.mark.parametrize(
    ("source", "narrower"),
    [
        ("{}/shop.xlsx", ReadOptions(sheet="orders")),
        ("{}/shop.sqlite", ReadOptions(table="order*")),
        ("sqlite:///{}/shop.sqlite", ReadOptions(table="order*")),
    ],
)
def test_a_narrower_scan_keeps_the_other_tables(lake, source, narrower):
    path, source = lake.path / source.rpartition("/")[2], source.format(lake.path)
    write(path, "orders", "people")
    scan(source, lake.out)
    both = [f"{source}#orders", f"{source}#people"]

    assert scan(source, lake.out, options=narrower).dropped == 0
    assert lake.ids() == both
    assert scan(source, lake.out, options=narrower, overwrite=True).tables == 1

    assert scan(source, lake.out).tables == 2
    write(path, "orders")
    assert scan(source, lake.out).tables == 1


def test_files_that_the_shell_named_are_kept_while_their_folder_is_away(lake):
    here, deleted, away = (str(lake.add(name)) for name in ("a/1.csv", "a/2.csv", "b/3.csv"))
    scan([here, deleted, away], lake.out)
    (lake.path / "a/2.csv").unlink()
    (lake.path / "b").rename(lake.path / "c")

    summary = scan([here], lake.out)

    assert (summary.dropped, summary.unreachable) == (1, 1)
    assert lake.ids() == [here, away]


@pytest.mark.parametrize("pattern", ["", "**/*.csv"])
@pytest.mark.parametrize("leaves_a_mount_point", [False, True])
def test_what_links_reach_is_kept_while_it_is_away(lake, tmp_path, pattern, leaves_a_mount_point):
    volume = tmp_path / "volume"
    (volume / "deep").mkdir(parents=True)
    for name in ("deep/a.csv", "b.csv"):
        (volume / name).write_text(lake.people)
    (lake.path / "folder").symlink_to(volume / "deep")
    (lake.path / "file.csv").symlink_to(volume / "b.csv")
    lake.add("own.csv")
    scan(lake.path / pattern, lake.out)
    ids = lake.ids()
    assert ids == [str(lake.path / name) for name in ("file.csv", "folder/a.csv", "own.csv")]

    volume.rename(tmp_path / "away")
    if leaves_a_mount_point:
        volume.mkdir()
    assert scan(lake.path / pattern, lake.out).errors
    assert lake.ids() == ids

    (lake.path / "folder").unlink()
    (lake.path / "file.csv").unlink()
    (tmp_path / "away").replace(volume)
    assert scan(lake.path / pattern, lake.out).tables == 1


def test_a_folder_of_format_1_resumes_with_its_tables_and_answers(lake, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parents[1] / "stored/499e800.tar.zst") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(root := tmp_path / "499e800")
    lake.out = root / "catalogue"
    with closing(sqlite3.connect(lake.out / "scan.sqlite")) as db, db:
        moved = "replace({}, '/srv/data', :root)".format
        db.execute(
            f"UPDATE items SET key = {moved('key')}, item = {moved('item')}", {"root": str(root)}
        )

    def answers():
        found = lake.results().items()
        return {x: [c["type"] for c in table["columns"] if "by_person" in c] for x, table in found}

    before = answers()
    summary = scan("lake", lake.out, model="model", labels="team.labels")

    assert (summary.scanned, summary.dropped, summary.errors) == (5, 0, 0)
    assert list(answers().values()) == list(before.values())
    assert sum(map(len, before.values())) == 5
    assert scan("lake", lake.out, model="model", labels="team.labels").scanned == 0


def test_files_that_hold_samples_are_their_owners_alone(lake):
    lake.add("people.csv")
    scan(lake.path, lake.out)
    scan(lake.path, lake.out, samples=True)
    holders = [x for x in lake.out.rglob("*") if x.is_file() and b"Okafor" in x.read_bytes()]
    assert {x.name: x.stat().st_mode & 0o077 for x in holders} == {
        "catalogue.html": 0,
        "scan.sqlite": 0,
    }


def test_a_first_row_that_may_be_a_record_is_stored_nowhere(lake):
    others = [
        f"{first} {last},{illness},{city}\n"
        for first, city in [("Peter", "Oslo"), ("Susan", "Lima"), ("Ivo", "Riga"), ("Mei", "Kyoto")]
        for last, illness in [("Berg", "Asthma"), ("Dahl", "Migraine"), ("Moreau", "Eczema")]
    ]
    lake.add("patients.csv", "Amara Okafor,Diabetes,Lagos\n" + "".join(others))
    lake.add("token", "hunter2secret\n")

    scan(lake.path, lake.out, samples=True, write_schemas=True)

    assert lake.results()[str(lake.path / "patients.csv")]["n_rows"] == 13
    assert not [x for x in (b"Okafor", b"Diabetes", b"hunter2") if x in lake.stored_bytes()]
    [document] = lake.out.glob("schemas/patients*.csv-metadata.json")
    assert json.loads(document.read_text())["dialect"]["header"] is False


@pytest.mark.parametrize(
    "url",
    [
        "postgresql:/me:dummy-4f9c@127.0.0.1/shop",
        " postgresql://me:dummy-4f9c@127.0.0.1/shop",
        "password=dummy-4f9c host=127.0.0.1",
        "Server=127.0.0.1;password=dummy-4f9c",
    ],
)
def test_the_password_in_a_mistyped_url_is_not_stored(lake, url):
    assert scan(url, lake.out).errors == 1
    assert b"dummy-4f9c" not in lake.stored_bytes()
