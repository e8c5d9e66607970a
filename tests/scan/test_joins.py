"""Joins, as `joins.parquet` gives them after a scan."""

import shutil
import sqlite3
import stat
from contextlib import closing
from random import Random
from zlib import crc32

import duckdb
import numpy as np
import pytest

from watchog import read_tables, scan
from watchog.catalogue.joins import columns, disk
from watchog.labels import Answer, LabelStore, Snapshot
from watchog.scan.sketches import KEY_FILE

pytestmark = pytest.mark.usefixtures("in_process")

SHOP_JOINS = {
    ("orders", "customer_id", "customers", "id"),
    ("orders", "approved_by", "users", "id"),
    ("order_lines", "order_id", "orders", "id"),
    ("order_lines", "article", "products", "sku"),
    ("users", "manager_id", "users", "id"),
}


def shop(lake, folder="shop", n_customers=40, n_orders=120):
    """Every id counts from 1, so that they all contain each other."""
    rng = Random(0)
    skus = [f"SKU-{n}" for n in rng.sample(range(1000, 9999), 25)]
    names = ["Ann Lee", "Bo Chan", "Cy Dahl", "Di Roy", "Ed Moss", "Flo Diaz", "Gus Berg"]
    pick = rng.randint
    tables = {
        "users": ("id,name,manager_id", 12, lambda n: (names[n % 7], f"{n // 3}.0" * (n > 2))),
        "customers": ("id,email,rating", n_customers, lambda n: (f"c{n}@example.org", pick(1, 5))),
        "products": ("position,sku,price", 25, lambda n: (skus[n - 1], pick(100, 999) / 100)),
        "orders": (
            "id,customer_id,approved_by",
            n_orders,
            lambda n: (pick(1, n_customers), pick(1, 9)),
        ),
        "order_lines": (
            "id,order_id,article,quantity",
            2 * n_orders,
            lambda n: (pick(1, n_orders), rng.choice(skus), pick(1, 6)),
        ),
    }
    for name, (header, n_rows, row) in tables.items():
        lines = (",".join(map(str, (n, *row(n)))) for n in range(1, n_rows + 1))
        lake.add(f"{folder}/{name}.csv", "\n".join([header, *lines]))


def joins(lake, more=""):
    def name(side):
        return rf"regexp_extract({side}_table_id, '(\w+)(\.csv)?$', 1), {side}_header"

    query = f"SELECT {name('from')}, {name('to')}{more} FROM '{lake.out}/joins.parquet'"
    return duckdb.sql(query).fetchall()


@pytest.mark.parametrize("sizes", [(40, 120), (30_000, 20_000)], ids=["whole", "sampled"])
def test_the_joins_of_exports_are_inferred(lake, sizes):
    shop(lake, "shop", *sizes)
    scan(lake.path, lake.out)
    assert set(joins(lake)) == SHOP_JOINS
    assert all(not x[4] and 0.5 <= x[5] <= 1 for x in joins(lake, ", declared, confidence"))


def test_the_joins_are_the_same_however_little_is_in_memory(lake, monkeypatch):
    shop(lake, "east")
    shop(lake, "west", 60, 90)
    scan(lake.path, lake.out)
    at_once = joins(lake, ", round(confidence, 2), from_table_id, to_table_id")
    monkeypatch.setattr(disk, "WINDOW_BYTES", 512)
    monkeypatch.setattr(disk, "RUN_ENTRIES", 8)
    monkeypatch.setattr(columns, "COLUMNS_AT_ONCE", 5)
    monkeypatch.setattr(columns, "_TABLES_AT_ONCE", 3)
    (lake.out / "joins.parquet").unlink()
    scan(lake.path, lake.out)
    assert joins(lake, ", round(confidence, 2), from_table_id, to_table_id") == at_once != []


@pytest.mark.parametrize("keep_first", [False, True])
def test_an_index_on_disk_finds_what_a_dictionary_does(monkeypatch, keep_first):
    monkeypatch.setattr(disk, "WINDOW_BYTES", 256)
    monkeypatch.setattr(disk, "RUN_ENTRIES", 100)
    tokens, filed = np.random.default_rng(0).integers(0, 1000, 3000), {}
    for value, token in enumerate(tokens.tolist()):
        filed.setdefault(token, []).append(value)
    with disk.Scratch(None) as scratch:
        index = disk.Index(scratch, 3, keep_first=keep_first)
        for values in np.split(np.arange(3000), 50):
            index.add(values, tokens[values])
        index.merge()
        counts, values = index.find(np.arange(1001, -2, -1))
    found = [sorted(x) for x in np.split(values, counts.cumsum()[:-1])]
    expected = [filed.get(token, []) for token in range(1001, -2, -1)]
    assert found == [x[:3] if keep_first or len(x) <= 3 else [] for x in expected]


def test_a_name_is_not_enough_where_the_values_disagree(lake):
    shop(lake)
    lake.add("shop/leads.csv", "customer_id,source\n" + "9001,web\n9002,fair\n9007,web\n" * 5)
    scan(lake.path, lake.out)
    assert set(joins(lake)) == SHOP_JOINS


def test_a_table_joins_its_own_folders_and_not_its_editions(lake):
    shop(lake, "east")
    shop(lake, "west")
    shutil.copy(lake.path / "east/orders.csv", lake.path / "east/orders_2024.csv")
    scan(lake.path, lake.out)
    found = joins(lake, ", from_table_id, to_table_id")
    assert all(("/east/" in x[4]) == ("/east/" in x[5]) for x in found)
    assert len(found) == 2 * len(SHOP_JOINS) + 2


def test_declared_keys_are_given_whole(lake):
    with closing(sqlite3.connect(lake.path / "school.sqlite")) as db:
        db.executescript("""
            CREATE TABLE rooms (building TEXT, number INT, PRIMARY KEY (building, number));
            CREATE TABLE teachers (id INTEGER PRIMARY KEY, mentor INT REFERENCES teachers);
            CREATE TABLE lessons (
                teacher_id INT REFERENCES teachers (id), wing TEXT, door INT,
                FOREIGN KEY (wing, door) REFERENCES rooms
            );
        """)
    scan(lake.path, lake.out)
    assert joins(lake, ", join_number, declared, confidence") == [
        ("lessons", "teacher_id", "teachers", "id", 1, True, 1),
        ("lessons", "wing", "rooms", "building", 2, True, 1),
        ("lessons", "door", "rooms", "number", 2, True, 1),
        ("teachers", "mentor", "teachers", "id", 3, True, 1),
    ]


def test_peoples_answers_confirm_and_reject_joins(lake, tmp_path):
    def answer(position, label, to_table):
        own, key = (
            Snapshot.of(*read_tables(lake.path / f"shop/{x}.csv")) for x in ("orders", to_table)
        )
        store.add([Answer(own, (position,), label, "joins", (key, (0,)))])
        scan(lake.path, lake.out, labels=store.path)
        return [x[1:3] + x[4:] for x in joins(lake, ", by_person") if x[0] == "orders"]

    shop(lake)
    store = LabelStore(tmp_path / "team.labels", create=True)
    assert answer(1, "yes", "customers")[0] == ("customer_id", "customers", True)
    assert answer(2, "no", "users") == [("customer_id", "customers", True)]
    assert answer(2, "yes", "customers")[1:] == [("approved_by", "customers", True)]


def test_joins_outlast_a_resume_and_no_hash_is_stored_in_the_clear(lake, tmp_path):
    shop(lake)
    orders = (lake.path / "shop/orders.csv").rename(tmp_path / "orders.csv")
    scan(lake.path, lake.out)
    orders.rename(lake.path / "shop/orders.csv")
    assert scan(lake.path, lake.out).scanned == 1
    assert set(joins(lake)) == SHOP_JOINS

    stored, mailboxes = lake.stored_bytes(), [f"c{n}@example.org".encode() for n in range(1, 41)]
    assert not [x for x in mailboxes if x in stored]
    assert sum(crc32(x).to_bytes(4, "little") in stored for x in mailboxes) < 3
    assert stat.S_IMODE((lake.out / KEY_FILE).stat().st_mode) == 0o600

    (lake.out / KEY_FILE).unlink()
    assert scan(lake.path, lake.out).scanned == 5
    assert set(joins(lake)) == SHOP_JOINS


@pytest.mark.parametrize("content", ["id\n1\n2\n3\n", "id,name\n", "1,7\n2,1e300\n3,-9\n"])
def test_a_lone_table_joins_nothing(lake, content):
    lake.add("lone.csv", content)
    assert scan(lake.path, lake.out).tables == 1
    assert joins(lake) == []
