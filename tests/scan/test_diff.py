"""`watchog diff`, between scans of a folder that changes."""

import json
import shutil
import tarfile
from pathlib import Path

import openpyxl
import pytest

import watchog
from watchog.errors import UsageError

STOCK = "warehouse_code,quantity\nWH-01,12\nWH-02,30\nWH-03,7\nWH-04,19\n"
MAILBOXES = ["email", *(f"{x}@example.org" for x in ("ann.lee", "bo.chan", "cy.dahl", "di.roy"))]
GATE = "--fail-on", "new-personal"


@pytest.fixture
def scanned(lake, in_process):
    def scan(name, source=lake.path):
        watchog.scan(source, out := lake.out / name, workers=1)
        return out

    return scan


def kinds(changes):
    return {(x.kind, Path(x.table_id).name, x.column) for x in changes}


def test_the_gate_fails_on_new_personal_data_and_on_nothing_else(lake, scanned, command):
    lake.add("people.csv")
    lake.add("stock.csv", STOCK)
    first = scanned("first")
    assert command("diff", first, first, "--fail-on", "any")[:2] == (0, "No changes.\n")

    (lake.path / "people.csv").unlink()
    lake.add("more-stock.csv", STOCK)
    second = scanned("second")
    assert kinds(watchog.diff(first, second).changes) == {
        ("table_gone", "people.csv", None),
        ("table_added", "more-stock.csv", None),
    }
    assert command("diff", first, second, *GATE)[0] == 0
    assert command("diff", first, second, "--fail-on", "any")[0] == 1

    # Another folder in the place of the first is compared with it, table by table.
    lake.add("stock.csv", "\n".join(map(",".join, zip(STOCK.split(), MAILBOXES, strict=True))))
    third = scanned("third", lake.path.rename(lake.path.with_name("moved")))
    status, out, _ = command("diff", second, third, "--format", "json", *GATE)
    changes = json.loads(out)["changes"]
    assert status == 1
    assert [(x["column"], x["new"]) for x in changes if x["new_personal"]] == [
        ("email", "yes (contact)")
    ]
    assert not [x for x in changes if x["kind"].startswith("table")]
    status, out, _ = command("diff", second, third)
    assert status == 0 and "New personal data" in out and "example.org" not in out


def test_what_could_not_be_read_is_neither_gone_nor_clean(lake, scanned, command):
    lake.add("people.csv")
    lake.add("stock.csv", STOCK)
    whole = scanned("whole")
    lake.add("people.csv", 'name,email\n"Maria,x\n')
    lake.add("stock.csv", b"%PDF-1.7\n\0\0")
    broken = scanned("broken")
    gaps = {("not_read", "people.csv", None), ("not_read", "stock.csv", None)}
    assert kinds(watchog.diff(whole, broken).changes) == gaps
    assert command("diff", whole, broken, *GATE)[0] == 1
    status, out, _ = command("diff", broken, broken, *GATE)
    assert status == 0 and "people.csv" in out and "No changes in what was read." in out

    shutil.rmtree(lake.path)
    shutil.copytree(whole, lake.out / "resumed")
    for out, kept in [("fresh", ()), ("resumed", gaps)]:
        found = watchog.diff(whole, scanned(out))
        assert kinds(found.changes) == {*kept, ("not_read", "lake", None)}
        assert found.fails("new-personal")


def test_a_sheet_is_the_same_table_when_another_joins_it(lake, scanned):
    book = openpyxl.Workbook()
    for line in lake.people.splitlines():
        book.active.append(line.split(","))
    book.save(lake.path / "book.xlsx")
    first = scanned("first")
    stock = book.create_sheet("stock")
    for line in STOCK.splitlines():
        stock.append(line.split(","))
    book.save(lake.path / "book.xlsx")
    assert kinds(watchog.diff(first, scanned("second")).changes) == {
        ("table_added", "book.xlsx#stock", None)
    }


def test_only_a_finished_scan_is_compared(lake, scanned, command):
    def stop(*_):
        if (lake.out / "stopped/errors.csv").exists():
            raise KeyboardInterrupt

    lake.add("people.csv")
    whole = scanned("whole")
    with pytest.raises(KeyboardInterrupt):
        watchog.scan(lake.path, lake.out / "stopped", workers=1, on_progress=stop)
    with pytest.raises(UsageError, match="has not finished"):
        watchog.diff(whole, lake.out / "stopped")
    assert command("diff", whole, lake.path)[0] == 2
    shutil.rmtree(whole / "results")
    status, _, error = command("diff", whole, whole)
    assert status == 1 and "missing or damaged" in error


def test_a_released_scan_is_read(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "stored/499e800.tar.zst") as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / "499e800/catalogue"
    verdicts = {
        (table.id, column["type"]): column["privacy"]["verdict"]
        for table in watchog.read_catalogue(folder).tables()
        for column in table.columns
    }
    assert verdicts["lake/customers.csv", "home_town"] == "yes"
    assert set(verdicts.values()) == {"yes", "unread"}
    assert watchog.diff(folder, folder).changes == []
