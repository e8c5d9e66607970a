"""Object stores, web servers and databases, each served on loopback."""

import sqlite3
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import boto3
import fsspec
import pytest
import sqlalchemy as sa
from moto.moto_api._internal import moto_api_backend
from moto.server import ThreadedMotoServer

from benchmarks.reading_postgres import find_programs, private_server
from benchmarks.scan_servers import SECRET, s3_environment
from watchog import read_tables
from watchog.cli.main import main
from watchog.scan import scan


@pytest.fixture
def s3_server(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    environment = s3_environment(server.get_host_and_port()[1])
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    yield server
    server.stop()
    # Every mock server of a process keeps its objects in one place.
    moto_api_backend.reset()


def test_an_object_store_is_scanned_rescanned_and_kept_while_it_is_down(lake, s3_server):
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="lake")
    put = partial(s3.put_object, Bucket="lake", Body=lake.people)
    for key in ("a.csv", "b [1].csv", "d/c.csv", "d/_SUCCESS", ".trash/e.csv"):
        put(Key=f"raw/{key}")
    put(Key="raw/d/", Body="")
    put(Key="rawer/f.csv")

    scan("s3://lake/raw/", lake.out)
    assert lake.ids() == [f"s3://lake/raw/{key}" for key in ("a.csv", "b [1].csv", "d/c.csv")]
    assert lake.results()["s3://lake/raw/a.csv"]["n_rows"] == 4

    put(Key="raw/a.csv", Body=lake.people.replace("joined", "leaved"))
    s3.delete_object(Bucket="lake", Key="raw/b [1].csv")
    sources = ["s3://lake/raw", "s3://lake/*/*.csv", "s3://lake/raw/d/c.csv"]
    summary = scan(sources, lake.out)
    assert (summary.scanned, summary.unchanged, summary.dropped) == (2, 1, 1)
    assert lake.ids() == [f"s3://lake/raw{key}" for key in ("/a.csv", "/d/c.csv", "er/f.csv")]

    s3_server.stop()
    summary = scan(sources, lake.out)
    assert (summary.tables, summary.unreachable, summary.errors) == (3, 3, 3)
    assert SECRET.encode() not in lake.stored_bytes()


def test_odd_keys_lose_no_object(lake, s3_server):
    """SeaweedFS keeps keys as paths, so it cannot hold these. S3 and moto can."""
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="odd")
    keys = ["raw", "raw//a.csv", "raw/[1]/b.csv", "raw/c", "raw/c/d.csv", "raw/e//f.csv"]
    for key in keys:
        s3.put_object(Bucket="odd", Key=key, Body=lake.people)
    for marker in ("raw/", "raw/c/", "raw/empty/", "raw/c_$folder$"):
        s3.put_object(Bucket="odd", Key=marker, Body="")

    summary = scan("s3://odd/raw", lake.out)

    assert lake.ids() == [f"s3://odd/{key}" for key in keys]
    assert (summary.errors, summary.unread) == (0, 0)
    for source in ("s3://odd/raw/[1]", "s3://odd/raw/[1]/b.csv", "s3://odd/raw/[1]/*.csv"):
        assert [table.id for table in read_tables(source)] == ["s3://odd/raw/[1]/b.csv"]


def test_a_web_server_that_serves_no_ranges_is_read_whole(lake):
    lake.add("long.csv", "id,city\n" + "1234567,Reykjavik\n" * 250_000)
    with serving(lake.path) as host:
        assert next(read_tables(f"http://{host}/long.csv")).n_rows == 250_000


@contextmanager
def serving(folder):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_secrets_in_a_url_are_neither_stored_nor_shown(lake, capsys, s3_server):
    lake.add("a.csv")
    with serving(lake.path) as host:
        urls = [f"http://me:{SECRET}@{host}/{name}?sig={SECRET}" for name in ("a.csv", "b.csv")]
        urls.append(f"s3://dummy:x/{SECRET}@nowhere/raw")
        assert main(["scan", *urls, "--out", str(lake.out), "--write-schemas"]) == 1
    assert lake.ids() == [f"http://{host}/a.csv"]
    assert list(lake.errors()) == [f"http://{host}/b.csv", "s3://nowhere/raw"]
    assert SECRET.encode() not in lake.stored_bytes()
    assert SECRET not in capsys.readouterr().err


def test_a_databases_tables_are_followed_and_kept_while_it_is_down(lake, capsys):
    programs = find_programs()
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    with private_server(programs) as server_url:
        admin = sa.create_engine(server_url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        with admin.connect() as db:
            db.exec_driver_sql(f"CREATE ROLE scanner SUPERUSER LOGIN PASSWORD '{SECRET}'")
            db.exec_driver_sql("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b (y text)")
            url = admin.url.set(username="scanner", password=SECRET).render_as_string(False)
            command = ["scan", url, "--out", str(lake.out)]
            assert main(command) == 0
            assert [id_[-2:] for id_ in lake.ids()] == ["#a", "#b"]
            db.exec_driver_sql("DROP TABLE b; INSERT INTO a VALUES (2)")
        assert main(command) == 0
    assert main(command) == 1
    assert [result["n_rows"] for result in lake.results().values()] == [2]
    assert SECRET.encode() not in lake.stored_bytes()
    assert SECRET not in capsys.readouterr().err


def test_a_table_that_cannot_be_queried_keeps_its_result(lake):
    url = f"sqlite:///{lake.path}/shop.db"
    with closing(sqlite3.connect(lake.path / "shop.db")) as db:
        db.executescript("CREATE TABLE a (x); CREATE TABLE b (y); CREATE VIEW v AS SELECT y FROM b")
        scan(url, lake.out)
        db.executescript("DROP TABLE b")
    scan(url, lake.out)
    assert lake.ids() == [f"{url}#a", f"{url}#v"]
    assert list(lake.errors()) == [f"{url}#v"]
