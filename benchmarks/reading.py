"""Time and peak memory of `watchog annotate`, as a whole process, on large, wide and many inputs.

The inputs take 3.7 GB. They are made in --scratch, and reused where they are found there.
"""

import os
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

import cyclopts

from benchmarks.options import Several
from benchmarks.reading_postgres import find_programs, private_server

ANNOTATE = [sys.executable, "-m", "watchog", "annotate", "--format", "json"]
READ = [sys.executable, "-c", "import sys, watchog; list(watchog.read_tables(sys.argv[1]))"]
# Sorted, with a column that is empty for the first half. DuckDB and PostgreSQL both run it.
ORDERS = """
    SELECT i AS id, md5(i::text) AS token, 'user' || i % 99991 || '@example.org' AS email,
        DATE '2000-01-01' + (i / 5000)::int AS day, (i % 99999 / 100.0)::numeric(6, 2) AS price,
        CASE WHEN i > {rows} / 2 THEN 'Paris, France' END AS place
    FROM generate_series(1, {rows}) AS t(i)
"""
COPY = "import sys, duckdb; duckdb.execute(sys.argv[1])"


def measure(command: list[str], source: str, runs: int) -> tuple[float, float]:
    """The median seconds and the peak megabytes."""
    seconds, peak = [], 0.0
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen([*command, source], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss * 1024 / 1e6)
        if status:
            raise SystemExit(f"The command failed on {source}.")
    return statistics.median(seconds), peak


def write_orders(path: Path, rows: int) -> None:
    # In another process, since a child's peak memory starts from its parent's.
    query = f"COPY ({ORDERS.format(rows=rows)}) TO '{path}'"
    query += " (ARRAY)" if path.suffix == ".json" else ""
    subprocess.run([sys.executable, "-c", COPY, query], check=True, stdout=subprocess.DEVNULL)


def write_wide(path: Path, columns: int, rows: int = 100) -> None:
    draw = random.Random(path.name).randrange
    cells = ("{}", "user{}@example.org", "2020-01-{1:02}", "{}.50", "Room {}")
    lines = [",".join(f"field_{x}" for x in range(columns))] + [
        ",".join(cells[x % 5].format(draw(100_000), draw(1, 29)) for x in range(columns))
        for _ in range(rows)
    ]
    path.write_text("\n".join(lines))


def write_many(path: Path, files: int) -> None:
    path.mkdir()
    for number in range(files):
        write_wide(path / f"{number}.csv", columns=10, rows=50)


def write_database(path: Path, tables: int) -> None:
    rows = [(number, f"user{number}@example.org", number / 4) for number in range(20)]
    with closing(sqlite3.connect(path)) as connection, connection:
        for number in range(tables):
            connection.execute(f"CREATE TABLE t{number} (id INTEGER PRIMARY KEY, email, price)")
            connection.executemany(f"INSERT INTO t{number} VALUES (?, ?, ?)", rows)


FILES = {
    "2000-tables.db": (write_database, 2000),
    "190-MB.json": (write_orders, 1_300_000),
    "small.csv": (write_wide, 10),
    "200-columns.csv": (write_wide, 200),
    "2000-columns.csv": (write_wide, 2000),
    "100-files": (write_many, 100),
    "1000-files": (write_many, 1000),
    "90-MB.csv": (write_orders, 1_000_000),
    "1-GB.csv": (write_orders, 11_500_000),
    "1-GB.parquet": (write_orders, 23_500_000),
}


def sources(scratch: Path, names: list[str]) -> Iterator[tuple[str, str]]:
    for name in filter(FILES.__contains__, names):
        write, size = FILES[name]
        if not (scratch / name).exists():
            write(scratch / name, size)
        yield name, str(scratch / name)
    if "postgresql" in names:
        programs = find_programs() or sys.exit("PostgreSQL is not installed: run make programs.")
        with private_server(programs) as url:
            create = f"CREATE UNLOGGED TABLE orders AS {ORDERS.format(rows=10_000_000)}"
            login = url.replace("+psycopg", "")
            subprocess.run([programs / "psql", "--quiet", login, "-c", create], check=True)
            yield "postgresql, 10 million rows", url


def main(
    *,
    scratch: Path,
    only: Several[Literal[*FILES, "postgresql"]] = (*FILES, "postgresql"),
    runs: int = 3,
    model: str | None = None,
    read_only: bool = False,
) -> None:
    """With --read-only, the sources are not annotated."""
    scratch.mkdir(parents=True, exist_ok=True)
    command = READ if read_only else ANNOTATE + (["--model", model] if model else [])
    for name, source in sources(scratch, only):
        seconds, megabytes = measure(command, source, runs)
        print(f"{name:30}{seconds:6.2f} s{megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
