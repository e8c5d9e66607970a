"""A lake as engines write it: everything in it is read, has failed, or is listed as unread."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import fsspec
import pyarrow as pa
import pyarrow.dataset
import pytest
from deltalake import write_deltalake
from moto.moto_api._internal import moto_api_backend
from moto.server import ThreadedMotoServer

from benchmarks.scan_servers import (
    BUCKET,
    HOST,
    Relay,
    has_seaweedfs,
    s3_client,
    s3_environment,
    seaweedfs,
)
from watchog import read_tables
from watchog.io.sources import tree
from watchog.labels import Answer, LabelStore, Snapshot
from watchog.scan import scan

IMAGE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
ROWS = pa.table({"ref": ["SO-1", "SO-2", "SO-3"], "total": [12, 30, 7], "day": [1, 1, 2]})
TABLES = ["box.zip#in/a.csv", "delta", "delta/extra.csv", "events", "old.csv.bak", "web.log"]
UNREAD = [
    *(".git", "README.md", "box.zip#logo.png", "broken.svg", "events/_old/a.csv"),
    *("logo.png", "run.py"),
]


def write_partitions(folder):
    pa.dataset.write_dataset(
        ROWS, folder, format="parquet", partitioning=["day"], partitioning_flavor="hive"
    )


@pytest.fixture
def mixed(lake):
    write_partitions(lake.path / "events")
    write_deltalake(lake.path / "delta", ROWS)
    write_deltalake(lake.path / "delta", ROWS.slice(0, 1), mode="overwrite")
    with zipfile.ZipFile(lake.path / "box.zip", "w") as archive:
        archive.writestr("in/a.csv", lake.people)
        archive.writestr("logo.png", IMAGE)
    for name in ("old.csv.bak", "delta/extra.csv", "events/_old/a.csv", ".git/a.csv", "README.md"):
        lake.add(name)
    lake.add("web.log", '{"ip": "10.0.0.1", "status": 200}\n' * 5)
    lake.add("run.py", "import os\n\nprint(os.getcwd())\n")
    lake.add("broken.svg", "<svg width='1'><g></svg>")
    lake.add("events/_SUCCESS", "")
    lake.add("logo.png", IMAGE)
    lake.add("bad.csv", IMAGE)
    return lake


def assert_accounted_for(lake, root):
    results = lake.results()
    assert sorted(results) == [f"{root}/{name}" for name in TABLES]
    assert sorted(lake.unread()) == [f"{root}/{name}" for name in UNREAD]
    assert list(lake.errors()) == [f"{root}/bad.csv"]
    assert [x["header"] for x in results[f"{root}/events"]["columns"]] == ["ref", "total", "day"]
    assert [results[f"{root}/{name}"]["n_rows"] for name in ("events", "delta")] == [3, 1]


def test_everything_is_accounted_for_in_the_files_and_the_summary(mixed, command, real_workers):
    status, _, printed = command("scan", mixed.path, "--out", mixed.out, "--write-schemas")
    assert_accounted_for(mixed, mixed.path)
    assert (status, "6 read, 1 failed, 7 not read." in printed) == (1, True)

    assert scan(mixed.path, mixed.out, write_schemas=True).scanned == 1  # The one that failed.
    assert_accounted_for(mixed, mixed.path)

    shutil.rmtree(mixed.path / "events/day=2")
    (mixed.path / "logo.png").unlink()
    summary = scan(mixed.path, mixed.out, write_schemas=True)
    assert (summary.scanned, summary.unread) == (2, 6)
    assert mixed.results()[f"{mixed.path}/events"]["n_rows"] == 2


def test_a_data_set_takes_over_from_its_parts_and_keeps_their_answers(lake, tmp_path, monkeypatch):
    write_partitions(lake.path / "events")
    parts = sorted(lake.path.rglob("*.parquet"))
    store = LabelStore(tmp_path / "my.labels", create=True)
    store.add([Answer(Snapshot.of(next(read_tables(parts[0]))), (0,), "order_code")])
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(tree, "data_set_kind", lambda *_: None)
        assert scan(lake.path, lake.out, labels=store.path).tables == 2

    scan(lake.path, lake.out, labels=store.path)

    [(id_, result)] = lake.results().items()
    assert (id_, result["columns"][0]["type"]) == (f"{lake.path}/events", "order_code")


def test_only_parts_are_sampled_and_other_files_among_them_are_all_read(lake):
    write_partitions(lake.path)
    loose = [str(lake.add(f"{year}.csv")) for year in range(1980, 2020)]
    page = lake.add("day=1/report.html", "<table><tr><th>a<th>b<tr><td>1<td>2</table>")
    readme = lake.add("day=2/README")
    assert scan(lake.path, lake.out).errors == 0
    assert lake.ids() == [str(lake.path), *loose, str(page)]
    assert lake.results()[str(lake.path)]["n_rows"] == 3
    assert list(lake.unread()) == [str(readme)]


def test_a_table_waits_in_unread_until_its_extra_is_installed(
    lake, tmp_path, monkeypatch, real_workers
):
    write_deltalake(lake.path / "delta", ROWS)
    (tmp_path / "absent").mkdir()
    (tmp_path / "absent/deltalake.py").write_text("raise ModuleNotFoundError(name='deltalake')")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path / "absent")
        assert scan(lake.path, lake.out).errors == 0
    assert "pip install '.[lake]'" in lake.unread()[f"{lake.path}/delta"]

    summary = scan(lake.path, lake.out)
    assert (summary.tables, summary.unread) == (1, 0)


def test_a_pipe_in_a_windows_code_page_takes_any_name(lake):
    lake.add("名簿.csv", IMAGE)
    command = [sys.executable, "-m", "watchog", "scan", lake.path, "--out", lake.out / "目録"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run(command, env=environment, capture_output=True)
    assert b"0 read, 1 failed" in run.stderr
    assert b"Traceback" not in run.stderr


@pytest.fixture(scope="module", params=["seaweedfs" if has_seaweedfs() else "moto"])
def s3_port(request):
    """A real server, where conda-forge's `seaweedfs` is on the PATH."""
    if request.param == "seaweedfs":
        with seaweedfs() as port:
            yield port
        return
    server = ThreadedMotoServer(HOST, 0, verbose=False)
    server.start()
    s3_client(port := server.get_host_and_port()[1]).create_bucket(Bucket=BUCKET)
    yield port
    server.stop()
    # Every mock server of a process keeps its objects in one place.
    moto_api_backend.reset()


@pytest.fixture
def relay(s3_port, monkeypatch):
    relay = Relay(s3_port)
    for name, value in s3_environment(relay.port).items():
        monkeypatch.setenv(name, value)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    return relay


def test_the_same_lake_on_s3_gives_the_same_account(mixed, s3_port, relay):
    s3 = s3_client(s3_port)
    s3.put_object(Bucket=BUCKET, Key="raw [1]/empty/", Body="")
    for path in filter(Path.is_file, mixed.path.rglob("*")):
        key = f"raw [1]/{path.relative_to(mixed.path)}"
        s3.put_object(Bucket=BUCKET, Key=key, Body=path.read_bytes())

    scan(f"s3://{BUCKET}/raw [1]", mixed.out, write_schemas=True)

    assert_accounted_for(mixed, f"s3://{BUCKET}/raw [1]")
    assert scan(f"s3://{BUCKET}/raw [1]", mixed.out, write_schemas=True).scanned == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_large_object_is_sampled_by_ranges(tmp_path, s3_port, relay, suffix):
    path, n_rows = tmp_path / f"large.{suffix}", 550_000
    rows = f"SELECT i AS id, md5(i::text) AS token FROM range({n_rows}) AS t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{path}' {'(ROW_GROUP_SIZE 10000)' * (suffix == 'parquet')}")
    s3_client(s3_port).upload_file(path, BUCKET, path.name)

    [table] = read_tables(f"s3://{BUCKET}/{path.name}")

    ids = list(map(int, table.columns[0]))
    assert (table.headers, table.sampled) == (["id", "token"], True)
    assert min(ids) < n_rows / 4 < n_rows * 3 / 4 < max(ids)
    assert relay.n_bytes < path.stat().st_size / 4
