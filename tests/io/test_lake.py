"""What a data lake holds, each file written by its format's own library."""

import datetime
import gzip
import io
import json
import os
import sys
import tarfile
import threading
import zipfile
from compression import zstd
from contextlib import suppress
from functools import partial

import duckdb
import fastavro
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import feather, orc

from benchmarks.scan_servers import s3_environment
from watchog.errors import NotRead, WatchogError
from watchog.io import ReadOptions, data_sets, input_file, limits, read_file, read_tables, sampling
from watchog.io.data_sets import data_set_kind, read_data_set
from watchog.io.formats import json_files

ORDERS = [
    {
        "id": "1",
        "customer": {"address": {"zip": "01234"}},
        "items": [{"sku": "A-1"}, {"sku": "B-2"}],
    },
    {"id": "2", "customer": None, "items": [{"sku": "C-3"}]},
]
FLAT = {
    "id": ["1", "2"],
    "customer.address.zip": ["01234", ""],
    "items[].sku": ["A-1", "C-3", "B-2"],
}
CSV = b"name,age\nAda,36\nAlan,41\n"


def by_header(table):
    return dict(zip(table.headers, table.columns, strict=True))


def write_avro(data, path, codec="snappy"):
    def record(name, **fields):
        listed = [
            {"name": key, "type": type_, "doc": f"The {key}"} for key, type_ in fields.items()
        ]
        return {"type": "record", "name": name, "fields": listed}

    customer = ["null", record("Customer", address=record("Address", zip="string"))]
    items = {"type": "array", "items": record("Item", sku="string")}
    with open(path, "wb") as file:
        schema = record("Order", id="string", customer=customer, items=items)
        fastavro.writer(file, schema, data.to_pylist(), codec)


def write_stream(data, path):
    with pa.ipc.new_stream(path, data.schema) as writer:
        writer.write(data)


WRITERS = [pq.write_table, feather.write_feather, orc.write_table, write_stream, write_avro]
any_format = pytest.mark.parametrize("write", WRITERS)


@any_format
def test_nested_fields_are_dotted_columns(tmp_path, write):
    write(pa.Table.from_pylist(ORDERS), path := str(tmp_path / "orders.bin"))
    [table] = read_file(path)
    assert (table.name, table.n_rows, by_header(table)) == ("orders", 2, FLAT)
    assert set(table.declared_types) in ({"VARCHAR"}, {"string"})


@any_format
def test_a_long_file_is_sampled_and_a_cut_one_refused(tmp_path, write):
    rows = [{"id": str(n), "customer": None, "items": []} for n in range(5_000)]
    write(pa.Table.from_pylist(rows + ORDERS), str(path := tmp_path / "orders"))
    [table] = read_file(path)
    assert (table.n_rows, len(table.columns[0]) < 1100) == (5_002, True)
    assert "01234" in by_header(table)["customer.address.zip"]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(WatchogError, match=r"damaged|neither"):
        list(read_file(path))


def test_comments_and_maps(tmp_path):
    write_avro(pa.Table.from_pylist(ORDERS), tmp_path / "a")
    assert next(read_file(tmp_path / "a")).comments == ["The id", "The zip", "The sku"]
    maps = pa.array([{"colour": "red", "a@b.org": "x"}], pa.map_(pa.string(), pa.string()))
    spark = {"fields": [{"name": "n", "metadata": {"comment": "A count"}}]}
    notes = {"org.apache.spark.sql.parquet.row.metadata": json.dumps(spark)}
    pq.write_table(pa.table({"n": [1], "tags": maps}, metadata=notes), tmp_path / "b")
    [table] = read_file(tmp_path / "b")
    assert table.headers == ["n", "tags.colour", "tags[].key", "tags[].value"]
    assert table.comments == ["A count", "", "", ""]


def test_json_gives_the_same_columns(read):
    assert by_header(read(json.dumps(ORDERS))) == FLAT


def keyed(rows):
    return {f"order-{number}": row for number, row in enumerate(rows)}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: rows,
        lambda rows: {"data": {"orders": rows}},
        lambda rows: [["id", "price"], *([row.get("id"), row.get("price")] for row in rows)],
        keyed,
        lambda rows: {"orders": keyed(rows)},
    ],
)
def test_a_large_document_is_streamed(read, monkeypatch, wrap):
    text = json.dumps(wrap([{"id": n, "price": n + 0.5} for n in range(3000)] + ORDERS))
    whole = read(text)
    monkeypatch.setattr(json_files, "_STREAMED_BYTES", 1)
    monkeypatch.setattr(json_files, "_parse", None)
    assert (read(text), whole.n_rows) == (whole, 3002)


@pytest.mark.parametrize("shape", [list, keyed])
def test_a_long_list_inside_a_row_of_a_large_document_is_read_to_its_end(read, monkeypatch, shape):
    visits = shape([{"page": n} for n in range(1500)] + [{"page": 0, "email": "ada@example.org"}])
    text = json.dumps({"2024-01-01": visits})
    whole = read(text)
    monkeypatch.setattr(json_files, "_STREAMED_BYTES", 1)
    assert read(text) == whole
    assert any(header.endswith("email") for header in whole.headers)


def test_the_fields_beside_a_document_s_rows_are_read(tmp_path):
    order = {"buyer": {"email": "ada@example.org"}, "items": [{"sku": "A-1"}]}
    (tmp_path / "a").write_text(json.dumps(order))
    assert [table.headers for table in read_file(tmp_path / "a")] == [["sku"], ["buyer.email"]]


keys = st.sampled_from(["a", "b", "key", "data", "0", "1", "", "a.b", "x@y.org", "Ada King"])
documents = st.recursive(
    st.sampled_from([None, "", "text", 1, 2.5, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=12,
)


@settings(
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.dictionaries(keys, documents, max_size=4) | st.lists(st.dictionaries(keys, documents)))
def test_any_json_gives_tables_or_a_message(tmp_path, document):
    (tmp_path / "a").write_text(json.dumps(document))
    with suppress(WatchogError):
        for table in read_file(tmp_path / "a"):
            assert table.headers is None or len(table.headers) == len(table.columns)
            assert "@" not in f"{table.id}{table.headers}"


def test_xml(read):
    table = read("""<?xml version="1.0"?><shop xmlns="urn:shop"><made>2020</made><orders>
        <order id="1"><customer><address><zip>01234</zip></address></customer>
            <items><sku>A-1</sku></items><items><sku>B-2</sku></items></order>
        <!-- no customer --><order id="2"><items><sku>C-3</sku></items></order>
        </orders></shop>""")
    assert (by_header(table), table.skipped) == (FLAT, ["1 field beside the rows"])
    assert by_header(read("<a><name>Ada</name></a>")) == {"name": ["Ada"]}


def test_xml_reads_no_other_file(tmp_path, read):
    (tmp_path / "other").write_text("private")
    with pytest.raises(WatchogError, match="not valid XML"):
        read(f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path}/other">]><a>&e;</a>')


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            (info := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_archives(tmp_path, pack):
    members = {
        "../in/people.csv.zst": zstd.compress(CSV),
        "notes.md": b"# Notes\nNothing, really.\n",
        "empty.csv": b"",
        "more.zip": zipped({"staff.csv.bak": CSV}),
    }
    (tmp_path / "a").write_bytes(pack(members))
    errors = []
    tables = list(read_file(tmp_path / "a", name="a", on_error=errors.append))
    assert [(table.id, table.name, table.headers) for table in tables] == [
        ("a#../in/people.csv.zst", "people", ["name", "age"]),
        ("a#more.zip#staff.csv.bak", "staff", ["name", "age"]),
    ]
    assert [type(error) for error in errors] == [NotRead, WatchogError]
    assert (errors[0].source, errors[0].reason) == ("a#notes.md", "it is text that is no table")


def test_the_members_of_an_archive_share_its_limits(read, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 1_000_000)
    with pytest.raises(WatchogError, match="500 times its compressed size"):
        read(zipped({"a.zip": zipped({"b.csv": bytes(5_000_000)})}))
    content = CSV
    for _ in range(6):
        content = gzip.compress(content)
    with pytest.raises(WatchogError, match="5 levels"):
        read(content)


def test_compressed_records_are_streamed_past_the_limit_on_copies(tmp_path, read, monkeypatch):
    check = limits.check_unpacked
    monkeypatch.setattr(limits, "check_unpacked", lambda n, m, most=1: check(n, m, most and 10))
    assert read(gzip.compress(b'{"id": "t", "columns": [["a"]]}'), "corpus.jsonl.gz").id == "t"
    with pytest.raises(WatchogError, match="decompressed bytes"):
        read(gzip.compress(CSV), "people.csv.gz")


def test_content_decides_under_another_suffix(tmp_path, read):
    log = read('{"user": "ada"}\n{"user": "alan"}\nTraceback: oh\n', "app.log")
    assert by_header(log) == {"user": ["ada", "alan", ""], "text": ["", "", "Traceback: oh"]}
    assert read(CSV, "people.parquet").headers == ["name", "age"]
    with pytest.raises(WatchogError, match=r"named \.parquet, but is text"):
        read("not data", "fake.parquet")
    for source in json.__file__, pytest.__file__:
        with pytest.raises(NotRead, match="no table"):
            list(read_file(source, discovered=True))


def test_a_missing_reader_names_its_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastavro", None)
    monkeypatch.delitem(sys.modules, "watchog.io.formats.avro", raising=False)
    with pytest.raises(NotRead, match=r"pip install '\.\[lake\]'"):
        read(b"Obj\x01\x04")


class Store(LocalFileSystem):
    """Counts the bytes that are fetched."""

    cachable, n_bytes = False, 0
    cat_ranges = fsspec.AbstractFileSystem.cat_ranges  # Which calls `cat_file`.

    def cat_file(self, *arguments, **options):
        content = super().cat_file(*arguments, **options)
        self.n_bytes += len(content)
        return content


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_large_remote_file_is_read_by_ranges(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(input_file, "LARGE_COSTLY_BYTES", 5_000_000)
    rows = "SELECT i, md5(i::text) AS hash, CASE WHEN i > 385000 THEN 'x' END AS late"
    path, options = tmp_path / f"a.{suffix}", "(ROW_GROUP_SIZE 10000)" * (suffix == "parquet")
    duckdb.connect().execute(f"COPY ({rows} FROM range(400000) t(i)) TO '{path}' {options}")
    [table] = read_file(path, filesystem=(store := Store()))
    assert 0 < store.n_bytes < 0.3 * path.stat().st_size
    assert {int(cell) // 100_000 for cell in table.columns[0] if cell} == {0, 1, 2, 3}
    assert table.columns[2].count("x") >= 32
    path.unlink()


@any_format
def test_any_format_is_read_from_a_store(tmp_path, monkeypatch, write):
    monkeypatch.setattr(input_file, "_HELD_BYTES", 0)
    write(pa.Table.from_pylist(ORDERS), path := str(tmp_path / "orders"))
    assert by_header(*read_file(path, filesystem=Store())) == FLAT


def test_the_columns_of_remote_parquet_are_fetched_together(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "LARGE_COSTLY_BYTES", 1_000_000)
    data = pa.table({f"c{n}": range(n, n + 30_000) for n in range(30)})
    pq.write_table(data, tmp_path / "wide.parquet", row_group_size=15_000)
    store, threads = Store(), []
    fetch = store.cat_file
    store.cat_file = lambda *x, **y: threads.append(threading.get_ident()) or fetch(*x, **y)
    [table] = read_file(tmp_path / "wide.parquet", filesystem=store)
    assert [x[-1] for x in table.columns] == [str(15_499 + n) for n in range(30)]
    assert threads.count(threading.get_ident()) == 1


def test_a_failed_request_is_not_called_damage(tmp_path, monkeypatch):
    class Failing(Store):
        def cat_file(self, path, start=None, end=None):
            if start:
                raise ConnectionError("the store is away")
            return super().cat_file(path, start, end)

    monkeypatch.setattr(input_file, "_HELD_BYTES", 0)
    monkeypatch.setattr(input_file, "LARGE_COSTLY_BYTES", 0)
    pq.write_table(pa.table({"n": range(50_000)}), tmp_path / "a")
    with pytest.raises(WatchogError, match="the store is away"):
        list(read_file(tmp_path / "a", filesystem=Failing()))


def test_only_the_start_of_large_compressed_remote_text_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "LARGE_COSTLY_BYTES", 30_000)
    text = "n,square\n" + "".join(f"{n},{n * n}\n" for n in range(50_000))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    [table] = read_file(tmp_path / "a.csv.gz", filesystem=Store())
    assert (table.headers, table.n_rows) == (["n", "square"], None)
    assert table.skipped[-1].startswith("what follows its first 60,0")


def data_set(folder, **options):
    def names(path):
        return [entry.name + "/" * entry.is_dir() for entry in os.scandir(path)]

    kind = data_set_kind(names(folder), lambda name: names(folder / name))
    return kind and list(read_data_set(kind, str(folder), ReadOptions(), **options))


@pytest.mark.parametrize("filesystem", [None, Store()])
def test_partitions_are_one_table(tmp_path, filesystem):
    early = pa.table({"n": range(300), "day": [n % 100 for n in range(300)], "land": ["a/b"] * 300})
    late = pa.table({"n": [1], "email": ["a@b.org"], "day": [100], "land": ["a/b"]})
    for data in early, late:
        pq.write_to_dataset(data, tmp_path / "sales", ["land", "day"])
    (tmp_path / "sales" / "_SUCCESS").touch()
    [table] = data_set(tmp_path / "sales", filesystem=filesystem)
    columns = by_header(table)
    assert (table.id, table.name, table.n_rows) == (str(tmp_path / "sales"), "sales", None)
    assert (set(columns), set(columns["land"])) == ({"n", "day", "land", "email"}, {"a/b"})
    assert ("a@b.org" in columns["email"], 30 < len(set(columns["day"])) < 40) == (True, True)


def write_text(data, path, header=True):
    rows = [data.column_names] * header + [list(row.values()) for row in data.to_pylist()]
    with gzip.open(path, "wt") if header else open(path, "w") as file:
        file.writelines(",".join(map(str, row)) + "\n" for row in rows)


def write_lines(data, path):
    with open(path, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in data.to_pylist())


def write_flat_avro(data, path):
    fields = [{"name": name, "type": ["long", "string"]} for name in data.column_names]
    with open(path, "wb") as file:
        fastavro.writer(file, {"type": "record", "name": "a", "fields": fields}, data.to_pylist())


def rows_of_part(number):
    extra = {"email": ["ada@example.org"] * 3} if number == 7 else {}
    return pa.table({"n": [number] * 3, "size": [1, 2, 3]} | extra)


@pytest.fixture
def few_parts(monkeypatch):
    """Of 12 parts, the sample is then the first, the last and one other."""
    monkeypatch.setattr(sampling, "_MOST_PARTS", 1)
    assert sampling.choose_parts(range(12), 1000, {})[0] == [0, 10, 11]


@pytest.mark.parametrize("filesystem", [None, Store()])
@pytest.mark.parametrize(
    "write",
    [*WRITERS[:3], write_flat_avro, write_lines, write_text, partial(write_text, header=False)],
)
def test_a_column_of_one_middle_part_is_found(tmp_path, few_parts, write, filesystem):
    for number in range(12):
        write(rows_of_part(number), str(tmp_path / f"part-{number:05}"))
    [table] = data_set(tmp_path, filesystem=filesystem)
    assert (set(table.columns[0]), table.skipped) == ({"0", "7", "10", "11"}, [])
    assert table.columns[2].count("ada@example.org") == 3


def test_parts_that_are_damaged_or_too_varied_are_told_of(tmp_path, few_parts, monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_EXTRA_PARTS", 2)
    for number in range(12):
        pq.write_table(pa.table({f"c{number}": [1]}), tmp_path / f"part-{number:05}.parquet")
    (tmp_path / "part-00001.parquet").write_bytes(b"PAR1\x15\0\0")
    [table] = data_set(tmp_path, on_error=(errors := []).append)
    assert table.skipped == ["7 of its files, which may have other columns"]
    damaged, left_out = errors
    assert "00001.parquet: it is a damaged" in str(damaged)
    assert (left_out.source, "7 of its files" in left_out.reason) == (f"{tmp_path}/*", True)


def test_too_many_parts_to_look_at_are_told_of_and_the_latest_is_read(
    tmp_path, few_parts, monkeypatch
):
    monkeypatch.setattr(data_sets, "_MOST_LOOKS", 1)
    monkeypatch.setattr(data_sets, "_LATEST_WRITES", 1)
    for number in range(12):
        pq.write_table(rows_of_part(number), tmp_path / f"part-{number:05}.parquet")
    os.utime(tmp_path / "part-00007.parquet", (4e9, 4e9))
    unread = {}
    [table] = read_tables(tmp_path, on_unread=unread.__setitem__)
    assert "email" in table.headers
    assert table.skipped == ["8 of its files, whose columns were not checked"]
    assert list(unread) == [f"{tmp_path}/*"]


def test_one_file_speaks_for_its_write(tmp_path, few_parts, monkeypatch):
    monkeypatch.setattr(data_sets, "_MOST_LOOKS", 3)
    for days, number in (range(5), 0), ([5], 7), (range(6, 12), 0):
        rows = [rows_of_part(number).append_column("day", [[day] * 3]) for day in days]
        pq.write_to_dataset(pa.concat_tables(rows), tmp_path, ["day"])
    [table] = read_tables(tmp_path)
    assert ("email" in table.headers, table.skipped) == (True, [])


def test_a_column_that_one_file_of_a_snapshot_fills_is_sampled(tmp_path, monkeypatch):
    from deltalake import write_deltalake
    from pyiceberg.catalog.memory import InMemoryCatalog

    monkeypatch.setattr(sampling, "_MOST_PARTS", 1)
    schema = pa.schema({"day": pa.string(), **{f"c{n}": pa.int64() for n in range(5)}})
    parts = [pa.Table.from_pylist([{"day": f"{n} %", f"c{n}": n}], schema) for n in range(5)]
    write_deltalake(tmp_path / "shop/delta", pa.concat_tables(parts), partition_by=["day"])
    with InMemoryCatalog("lake", warehouse=tmp_path.as_uri()) as catalog:
        catalog.create_namespace("shop")
        written = catalog.create_table("shop.iceberg", schema)
        for part in parts:
            written.append(part)
    assert [all(map(any, x.columns)) for x in read_tables(tmp_path / "shop")] == [True, True]


def test_unlike_files_in_partitions_are_not_mixed(tmp_path):
    for name in "y=1/users.csv", "y=2/users.csv", "y=1/orders_1.csv", "y=2/orders_2.csv":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(CSV)
    found = [(table.name, table.n_rows, table.headers) for table in data_set(tmp_path)]
    assert found == [("orders", 4, ["name", "age", "y"]), ("users", 4, ["name", "age", "y"])]
    assert data_set(tmp_path / "y=1") is None


def test_folders_among_and_below_partitions_keep_their_own_tables(tmp_path):
    below = (f"y={y}/{table}/part-0.csv" for y in (1, 2) for table in ("orders", "users"))
    for name in *below, "backup/old.csv":
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(CSV)
    found = {table.name: (table.n_rows, table.headers[-1]) for table in read_tables(tmp_path)}
    assert found == {"orders": (4, "y"), "users": (4, "y"), "old": (2, "age")}


def test_delta_tables_in_partitions_are_snapshots_and_a_stray_file_is_told_of(tmp_path):
    from deltalake import write_deltalake

    for _ in range(2):
        write_deltalake(tmp_path / "tenant=a/people", PEOPLE, mode="overwrite")
    pq.write_table(PEOPLE, stray := tmp_path / "tenant=a/people/export.parquet")
    unread = {}
    [table] = read_tables(tmp_path, on_unread=unread.__setitem__)
    assert (table.name, table.n_rows, list(unread)) == ("people", 3, [str(stray)])


def test_every_part_that_holds_records_is_read(tmp_path):
    for number in range(50):
        (tmp_path / f"part-{number:05}.jsonl").write_text(f'{{"id": "t{number}", "columns": [[]]}}')
    assert sorted(int(table.id[1:]) for table in data_set(tmp_path)) == list(range(50))


def test_the_first_rows_of_headerless_parts_are_data(tmp_path):
    (tmp_path / "part-00000.csv").write_text("Ada,London\nAlan,Leeds\n")
    (tmp_path / "part-00001.csv").write_text("Grace,York\nBo,Rome\n")
    [table] = data_set(tmp_path)
    assert (table.headers, table.columns[0]) == (None, ["Ada", "Alan", "Grace", "Bo"])


PEOPLE = pa.table({"name": ["Ada", "Gone", "Alan"], "born": [datetime.date(1990, 1, 2)] * 3})


@pytest.mark.parametrize("configuration", [None, {"delta.enableDeletionVectors": "true"}])
def test_delta_gives_its_current_snapshot(tmp_path, configuration):
    from deltalake import DeltaTable, write_deltalake

    write_deltalake(tmp_path, PEOPLE, partition_by=["born"], configuration=configuration)
    DeltaTable(tmp_path).delete("name = 'Gone'")
    DeltaTable(tmp_path).alter.set_column_metadata("name", {"comment": "In full"})
    [table] = data_set(tmp_path)
    assert by_header(table) == {"name": ["Ada", "Alan"], "born": ["1990-01-02"] * 2}
    assert (table.declared_types, table.comments) == (["VARCHAR", "DATE"], ["In full", ""])


def test_iceberg_gives_its_current_snapshot_after_a_move(tmp_path):
    from pyiceberg.catalog.memory import InMemoryCatalog

    catalog = InMemoryCatalog("lake", warehouse=tmp_path.as_uri())
    catalog.create_namespace("shop")
    written = catalog.create_table("shop.people", PEOPLE.schema)
    written.append(PEOPLE)
    written.delete("name = 'Gone'")
    written.update_schema().rename_column("name", "who").commit()
    catalog.close()
    [table] = data_set((tmp_path / "shop" / "people").rename(tmp_path / "moved"))
    assert by_header(table) == {"who": ["Ada", "Alan"], "born": ["1990-01-02"] * 2}


def test_snapshots_in_an_object_store(tmp_path, monkeypatch):
    from deltalake import write_deltalake
    from moto.server import ThreadedMotoServer
    from pyiceberg.catalog.memory import InMemoryCatalog

    write_deltalake(tmp_path / "shop" / "delta", PEOPLE)
    with InMemoryCatalog("lake", warehouse=tmp_path.as_uri()) as catalog:
        catalog.create_namespace("shop")
        catalog.create_table("shop.iceberg", PEOPLE.schema).append(PEOPLE)
    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    try:
        for name, value in s3_environment(server.get_host_and_port()[1]).items():
            monkeypatch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        (store := fsspec.filesystem("s3")).mkdir("snapshots")
        store.put(str(tmp_path / "shop"), "snapshots/shop", recursive=True)
        tables = list(read_tables("s3://snapshots/shop"))
    finally:
        server.stop()
    assert [(table.name, table.n_rows) for table in tables] == [("delta", 3), ("iceberg", 3)]
