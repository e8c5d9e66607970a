import json
import logging
import shutil
import sqlite3
import sys
import time
import traceback
from contextlib import closing
from pathlib import PureWindowsPath

import duckdb
import pytest
import sqlalchemy as sa
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from benchmarks.reading_postgres import PASSWORD
from watchog.errors import Unreadable, WatchogError
from watchog.io import ReadOptions, read_tables
from watchog.io.databases import open_database
from watchog.io.databases.sql import SQLDatabase
from watchog.io.databases.sqlite import file_uri
from watchog.io.formats.records import from_record, to_record
from watchog.table import ForeignKey

SCRIPT = """
CREATE TABLE people (name TEXT, zip TEXT, age INTEGER, born DATE);
INSERT INTO people VALUES ('Ada', '01234', 36, '1815-12-10'), ('Alan', NULL, NULL, NULL);
CREATE VIEW adults AS SELECT name FROM people WHERE age > 18;
CREATE TABLE "x""; drop table people" ("a""b" TEXT, "100% :c" TEXT);
INSERT INTO "x""; drop table people" VALUES ('1', '2');
CREATE TABLE vacant (a TEXT);
CREATE TABLE z_order (id INTEGER, part INTEGER, PRIMARY KEY (part, id));
CREATE TABLE z_line (n INTEGER PRIMARY KEY, o INTEGER, p INTEGER,
    FOREIGN KEY (p, o) REFERENCES z_order (part, id));
CREATE TABLE large AS
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 149),
    m(i) AS (SELECT a.i * 22500 + b.i * 150 + c.i FROM n a, n b, n c WHERE a.i < 8)
    SELECT i, CASE WHEN i > 175000 THEN 'late' END AS note FROM m ORDER BY i;
CREATE VIEW large_view AS SELECT * FROM large;
CREATE VIEW slow AS SELECT sum(a.i % (b.i + c.i + 1)) AS total FROM large a, large b, large c;
"""


def run_on_server(url, script):
    engine = sa.create_engine(url.replace("mariadb:", "mariadb+pymysql:"))
    with engine.begin() as connection:
        cursor = connection.connection.cursor()
        if url.startswith("mariadb"):
            cursor.execute("SET sql_mode = 'ANSI_QUOTES'")
            for statement in filter(str.strip, script.split(";\n")):
                cursor.execute(statement)
        else:
            cursor.execute(script)
    engine.dispose()


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "mariadb"])
def database(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("database") / "it's a #1 base"
    if request.param == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(SCRIPT)
    elif request.param == "duckdb":
        with duckdb.connect(path) as connection:
            connection.execute(SCRIPT)
    else:
        url = request.getfixturevalue(f"{request.param}_url")
        run_on_server(url, SCRIPT)
        return url
    return path


def one(source, table, **options):
    [found] = read_tables(source, ReadOptions(table=table, **options))
    return found


def test_values_arrive_as_text(database):
    table = one(database, "people")
    assert table.id.endswith("#people")
    assert table.headers == ["name", "zip", "age", "born"]
    assert table.columns == [["Ada", "Alan"], ["01234", ""], ["36", ""], ["1815-12-10", ""]]


def test_declared_types_and_keys(database):
    order, line = one(database, "z_order"), one(database, "z_line")
    assert (line.name, order.primary_key, line.primary_key) == ("z_line", (1, 0), (0,))
    assert line.foreign_keys == [ForeignKey((2, 1), order.id, ("part", "id"))]
    assert one(database, "people").declared_types[3].upper() == "DATE"
    stored = from_record(json.loads(json.dumps(to_record(line))))
    assert stored == line
    assert line.select_columns([2, 1]).foreign_keys[0].columns == (0, 1)


def test_views_and_empty_tables(database):
    assert one(database, "adu*").columns == [["Ada"]]
    assert one(database, "vacant").columns == [[]]


def test_names_are_never_sql(database):
    table = one(database, 'x"; drop table people')
    assert (table.headers, table.columns) == (['a"b', "100% :c"], [["1"], ["2"]])
    assert one(database, "people").n_rows == 2


@pytest.mark.parametrize("name", ["large", "large_view"])
def test_a_large_table_is_sampled_fairly_and_repeatably(database, name):
    table = one(database, name)
    numbers = list(map(int, table.columns[0]))
    assert table.n_rows == 180_000
    assert len(numbers) < 1200
    assert {number // 30_000 for number in numbers} == set(range(6))
    assert table.columns[1].count("late") >= 32
    assert one(database, name) == table


def test_a_slow_view_is_reported_and_the_rest_is_read(database):
    errors = []
    options = ReadOptions(table="[sv]*", time_limit=1)
    tables = list(read_tables(database, options, on_error=errors.append))
    assert [table.id.rpartition("#")[2] for table in tables] == ["vacant"]
    assert ["#slow: it took more than 1 s" in str(error) for error in errors] == [True]


def test_tables_are_listed_without_being_read(database):
    with closing(open_database(database, ReadOptions(table="*l*", schema="[mpt]*"))) as opened:
        names = [table.name for table in opened.list_tables()]
    assert names[:5] == ["adults", "large", "large_view", "people", "slow"]


def test_a_filter_that_matches_nothing(database):
    with pytest.raises(WatchogError, match="no matching table"):
        one(database, "absent")


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_a_missing_file_is_not_created(tmp_path, dialect):
    with pytest.raises(WatchogError, match="No such file"):
        list(read_tables(f"{dialect}:///{tmp_path}/absent.db"))
    assert not list(tmp_path.iterdir())


def test_a_duckdb_view_cannot_read_other_files(tmp_path):
    (tmp_path / "private.csv").write_text("a\n1\n")
    with duckdb.connect(tmp_path / "base.duckdb") as connection:
        connection.execute(f"CREATE VIEW v AS FROM read_csv('{tmp_path}/private.csv')")
    with pytest.raises(WatchogError, match="Permission"):
        list(read_tables(tmp_path / "base.duckdb"))


def test_schemas_partitions_and_odd_types(postgres_url):
    run_on_server(
        postgres_url,
        """CREATE SCHEMA "Sales";
        CREATE TABLE "Sales".whole (i int) PARTITION BY RANGE (i);
        CREATE TABLE "Sales".part PARTITION OF "Sales".whole DEFAULT;
        INSERT INTO "Sales".whole SELECT generate_series(1, 300000);
        CREATE MATERIALIZED VIEW "Sales".odd AS SELECT 'infinity'::date AS d, true AS b""",
    )
    odd, whole = read_tables(postgres_url, ReadOptions(schema="Sales"))
    assert odd.id == "postgresql+psycopg://reader@/postgres#Sales.odd"
    assert odd.columns == [["infinity"], ["true"]]
    assert max(map(int, whole.columns[0])) > 280_000
    assert one(postgres_url, "part").n_rows == 300_000


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_postgres_in_another_encoding(postgres_url, encoding):
    url = sa.make_url(postgres_url)
    settings = {
        "isolation_level": "AUTOCOMMIT",
        "poolclass": sa.NullPool,
        "client_encoding": "utf8",
    }
    for database, statement in [
        (url.database, f'CREATE DATABASE "{encoding}" ENCODING {encoding} TEMPLATE template0'),
        (encoding, "CREATE TABLE t AS SELECT 'Zoë' AS prénom"),
    ]:
        with sa.create_engine(url.set(database=database), **settings).connect() as connection:
            connection.exec_driver_sql(statement)
    [table] = read_tables(url.set(database=encoding).render_as_string(hide_password=False))
    assert (table.headers, table.columns) == (["prénom"], [["Zoë"]])


def test_a_view_cannot_write(postgres_url):
    run_on_server(postgres_url, "CREATE SEQUENCE s; CREATE VIEW writes AS SELECT nextval('s')")
    with pytest.raises(WatchogError, match="read only"):
        one(postgres_url, "writes")


@pytest.mark.parametrize(
    "login",
    [
        "reader:wrongSECRET@/postgres?",
        "reader:SECRET@SECRET@/postgres?",
        "reader:SECRET/SECRET@/absent?",
        "reader@/postgres?password=SECRET&",
        "reader@/postgres?password=SECRET@SECRET&",
        f"reader:{PASSWORD}@/absent?",
    ],
)
def test_a_password_is_never_shown(postgres_url, login, caplog):
    caplog.set_level(logging.DEBUG)
    url = f"postgresql+psycopg://{login}{postgres_url.partition('?')[2]}"
    with pytest.raises(WatchogError) as raised:
        list(read_tables(url))
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert "SECRET" not in shown
    assert PASSWORD not in shown


def test_an_unknown_dialect_is_named():
    with pytest.raises(WatchogError, match=r"Cannot read nosuch://me@/db: no installed"):
        list(read_tables("nosuch://me:SECRET@/db"))


def run_on(kind, request, tmp_path, script):
    """Run a script on a server, or on a new file, and return the source."""
    if kind in ("postgres", "mariadb"):
        run_on_server(url := request.getfixturevalue(f"{kind}_url"), script)
        return url
    if kind == "duckdb":
        with duckdb.connect(tmp_path / "base") as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(tmp_path / "base")) as connection:
            connection.executescript(script)
    return tmp_path / "base"


@pytest.mark.parametrize(
    ("kind", "failing"),
    [("postgres", "a::int"), ("duckdb", "a::int"), ("sqlite", "json_extract('{}', a)")],
)
def test_a_failure_never_quotes_a_cell(request, tmp_path, kind, failing):
    script = f"""CREATE TABLE z_held (a TEXT); INSERT INTO z_held VALUES ('SECRET');
        CREATE VIEW z_cast AS SELECT {failing} AS a FROM z_held"""
    with pytest.raises(WatchogError, match="query for its rows failed") as raised:
        one(run_on(kind, request, tmp_path, script), "z_cast")
    assert "SECRET" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("kind", ["postgres", "duckdb", "mariadb"])
def test_comments(request, tmp_path, kind):
    script = "CREATE TABLE z_notes (a int, b int); COMMENT ON COLUMN z_notes.b IS 'In cents'"
    if kind == "mariadb":
        script = "CREATE TABLE z_notes (a int, b int COMMENT 'In cents')"
    assert one(run_on(kind, request, tmp_path, script), "z_notes").comments == ["", "In cents"]


def test_postgres_after_deletes_and_under_grants(postgres_url):
    run_on_server(
        postgres_url,
        f"""CREATE SCHEMA hr; CREATE ROLE clerk LOGIN PASSWORD '{PASSWORD}';
        CREATE TABLE hr.thinned WITH (fillfactor = 10, autovacuum_enabled = false)
            AS SELECT i, repeat('x', 700) AS pad FROM generate_series(1, 6000) AS i;
        DELETE FROM hr.thinned WHERE i > 150;
        CREATE TABLE hr.hidden AS SELECT 1 AS i; ALTER TABLE hr.hidden ENABLE ROW LEVEL SECURITY;
        CREATE TABLE hr.staff AS SELECT 'Ada' AS name, 9 AS pay;
        CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
        CREATE FOREIGN TABLE hr.abroad (v text) SERVER files OPTIONS (filename 'PG_VERSION');
        GRANT USAGE ON SCHEMA hr TO clerk; GRANT SELECT (name) ON hr.staff TO clerk;
        GRANT SELECT ON hr.thinned, hr.hidden, hr.abroad TO clerk""",
    )
    errors, url = [], postgres_url.replace("reader:", "clerk:")
    abroad, staff, thinned = read_tables(url, ReadOptions(schema="hr"), on_error=errors.append)
    assert (abroad.n_rows, len(thinned.columns[0])) == (1, 150)
    assert (staff.headers, staff.columns) == (["name", "pay"], [["Ada"], [""]])
    assert staff.skipped == ["1 column that this role may not read"]
    assert ["hidden: this role sees none of its rows" in str(x) for x in errors] == [True]


def test_mariadb_values_schemas_and_grants(mariadb_url):
    run_on_server(
        mariadb_url,
        """CREATE DATABASE hr;
        CREATE TABLE hr.odd (b BIT(4), t TIME, p POINT, raw BLOB, doc LONGTEXT);
        INSERT INTO hr.odd VALUES (5, '32:05:00', POINT(1, 2), x'ff00', REPEAT('x', 99999));
        CREATE USER clerk@localhost;
        GRANT SELECT (t) ON hr.odd TO clerk@localhost""",
    )
    url = mariadb_url.replace("mariadb:", "mysql:").replace("/test?", "/?")
    cells = [column[0] for column in one(url, "odd").columns]
    assert cells == ["5", "32:05:00", "POINT(1 2)", "0xff00", "x" * 10_000]
    granted = one(url.replace("root@", "clerk@"), "odd")
    assert granted.columns == [["32:05:00"]]
    assert granted.skipped == ["columns that this user may not read"]
    with closing(open_database(url, ReadOptions(schema="*"))) as opened:
        assert {table.schema for table in opened.list_tables()} <= {"hr", "test"}


def test_mariadb_stops_a_slow_query(mariadb_url):
    run_on_server(
        mariadb_url,
        """CREATE VIEW z_idle AS SELECT SLEEP(60) AS a;
        CREATE VIEW z_running AS
            SELECT count(*) AS n FROM information_schema.processlist WHERE state = 'User sleep'""",
    )
    with pytest.raises(WatchogError, match="took more than"):
        one(mariadb_url, "z_idle", time_limit=0.5)
    deadline = time.monotonic() + 20
    while one(mariadb_url, "z_running").columns != [["0"]]:
        assert time.monotonic() < deadline


def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(WatchogError, match=r"pip install '\.\[mysql\]'"):
        list(read_tables("mysql://me@/shop"))


def test_a_warehouse_that_bills_by_bytes_is_refused():
    with pytest.raises(WatchogError, match="may bill for a whole table"):
        list(read_tables("bigquery://project/shop"))


def test_names_that_a_dialect_folds_are_quoted_as_stored(request, tmp_path, monkeypatch):
    """As Oracle's and Snowflake's dialects do, this one gives upper-case names in lower case."""
    path = run_on("sqlite", request, tmp_path, "CREATE TABLE staff (name TEXT PRIMARY KEY)")
    monkeypatch.setattr(SQLiteDialect_pysqlite, "requires_name_normalize", True)
    statements = []
    with closing(SQLDatabase(sa.make_url(f"sqlite:///{path}"), "base", ReadOptions())) as opened:
        sa.event.listen(opened._engine, "before_cursor_execute", lambda *x: statements.append(x[2]))
        table = opened.read_table(*opened.list_tables())
    assert (table.headers, table.declared_types, table.primary_key) == (["name"], ["TEXT"], (0,))
    assert statements[-1].split()[:6] == ["SELECT", '"NAME"', "AS", "c0", "FROM", '"MAIN"."STAFF"']


def test_a_table_that_a_dialect_gives_no_columns_of_is_an_error(request, tmp_path, monkeypatch):
    path = run_on("sqlite", request, tmp_path, "CREATE TABLE staff (name TEXT)")
    monkeypatch.setattr(SQLiteDialect_pysqlite, "get_columns", lambda *_, **__: [])
    opened = SQLDatabase(sa.make_url(f"sqlite:///{path}"), "base", ReadOptions())
    with closing(opened), pytest.raises(Unreadable, match="may not see its columns"):
        opened.read_table(*opened.list_tables())


def test_sqlite_shadow_tables_and_tables_without_row_ids(request, tmp_path):
    script = """CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('hello');
        CREATE TABLE keyed (i INTEGER PRIMARY KEY) WITHOUT ROWID;
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 400000)
            INSERT INTO keyed SELECT i FROM n"""
    keyed, notes = read_tables(run_on("sqlite", request, tmp_path, script))
    assert (notes.columns, keyed.n_rows) == ([["hello"]], 400_000)
    assert {int(cell) // 100_000 for cell in keyed.columns[0]} == {0, 1, 2, 3}


def test_sqlite_in_wal_mode_leaves_no_files(tmp_path):
    (copy := tmp_path / "copy").mkdir()
    with closing(sqlite3.connect(tmp_path / "a.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS a")
        for name in "a.db", "a.db-wal":
            shutil.copy(tmp_path / name, copy)
        assert one(tmp_path / "a.db", "t").columns == [["1"]]
    before = set(tmp_path.rglob("*"))
    assert one(tmp_path / "a.db", "t").columns == one(copy / "a.db", "t").columns == [["1"]]
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.filterwarnings("ignore:pathlib.PurePath.as_uri:DeprecationWarning")
def test_sqlite_is_given_a_windows_share_without_a_host():
    assert file_uri(PureWindowsPath(r"\\nas\data\a b.db")) == "file:////nas/data/a%20b.db"
    assert file_uri(PureWindowsPath(r"C:\data\a.db")) == "file:///C:/data/a.db"
