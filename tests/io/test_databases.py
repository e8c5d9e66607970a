import logging
import sqlite3
import traceback
from contextlib import closing

import duckdb
import pytest
import sqlalchemy as sa

from benchmarks.reading_postgres import PASSWORD
from watchog.errors import WatchogError
from watchog.io import ReadOptions, read_tables
from watchog.io.databases import open_database

SCRIPT = """
CREATE TABLE people (name TEXT, zip TEXT, age INTEGER, born DATE);
INSERT INTO people VALUES ('Ada', '01234', 36, '1815-12-10'), ('Alan', NULL, NULL, NULL);
CREATE VIEW adults AS SELECT name FROM people WHERE age > 18;
CREATE TABLE "x""; drop table people" ("a""b" TEXT, "100% :c" TEXT);
INSERT INTO "x""; drop table people" VALUES ('1', '2');
CREATE TABLE vacant (a TEXT);
CREATE TABLE large AS
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 149),
    m(i) AS (SELECT a.i * 22500 + b.i * 150 + c.i FROM n a, n b, n c WHERE a.i < 8)
    SELECT i, CASE WHEN i > 175000 THEN 'late' END AS note FROM m ORDER BY i;
CREATE VIEW large_view AS SELECT * FROM large;
CREATE VIEW slow AS SELECT sum(a.i % (b.i + c.i + 1)) AS total FROM large a, large b, large c;
"""


def run_on_server(url, script):
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        connection.connection.driver_connection.execute(script)
    engine.dispose()


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("database") / "it's a #1 base"
    if request.param == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(SCRIPT)
    elif request.param == "duckdb":
        with duckdb.connect(path) as connection:
            connection.execute(SCRIPT)
    else:
        url = request.getfixturevalue("postgres_url")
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
    assert len(numbers) < 400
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
    with closing(open_database(database, ReadOptions(table="*l*", schema="[mp]*"))) as opened:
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
    odd, _, whole = read_tables(postgres_url, ReadOptions(schema="Sales"))
    assert odd.id == "postgresql+psycopg://reader@/postgres#Sales.odd"
    assert odd.columns == [["infinity"], ["true"]]
    assert max(map(int, whole.columns[0])) > 280_000


def test_a_view_cannot_write(postgres_url):
    run_on_server(postgres_url, "CREATE SEQUENCE s; CREATE VIEW writes AS SELECT nextval('s')")
    with pytest.raises(WatchogError, match="read-only"):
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
