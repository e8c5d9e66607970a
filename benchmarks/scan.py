"""The rate and memory of `watchog scan` on several kinds of source, beside another checkout's.

python -m benchmarks.scan --data DATA --released CHECKOUT
"""

import csv
import hashlib
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import cyclopts
import duckdb
import sqlalchemy as sa
from playwright.sync_api import sync_playwright

import watchog
from benchmarks.options import Several
from benchmarks.process import Cost, measure
from benchmarks.reading_postgres import find_programs, private_server
from benchmarks.scan_growth import compare_memory, compare_parts
from benchmarks.scan_servers import (
    BUCKET,
    HOST,
    LATENCY,
    Relay,
    has_seaweedfs,
    s3_client,
    s3_environment,
    seaweedfs,
)
from watchog.io import ReadOptions, read_tables

FILES_A_FOLDER = 1000
MOST_COLUMNS = 12
DATABASE_LATENCY = 0.001
STARTS = 5
SMALL_FILE = Path(__file__).parents[1] / "examples/people.csv"
CASES = ("start", "small", "large", "remote", "remote-large", "postgres", "parts", "memory")
SETUPS = {
    "one": ["--workers", "1"],
    "local": ["--workers", "2"],
    "ray": ["--workers", "2", "--engine", "ray"],
}
ROWS = """SELECT i AS id, md5(i::text) AS token, 'user' || i || '@example.org' AS email,
    i % 9973 / 7.0 AS amount, DATE '2020-01-01' + (i % 1000)::int AS joined
    FROM generate_series(1, {}) AS t(i)"""
TIME_SEARCHES = """() => Math.max(...[...VIEWS.keys()].flatMap((view) =>
  ["", "e", "date", "zip table-00"].map((words) => {
    const start = performance.now();
    go(address({ view, q: words }));
    document.body.offsetHeight;
    return performance.now() - start;
  })))"""


def make_lake(data: Path, lake: Path, n_files: int) -> None:
    """Each file has up to 12 of an open-data table's columns, with its rows in a new order."""
    tables = list(read_tables(data / "unlabelled/opendata.jsonl.gz", ReadOptions(sample_rows=0)))
    rng = random.Random(0)
    for number in range(n_files):
        table = rng.choice(tables)
        width = len(table.columns)
        table = table.select_columns(sorted(rng.sample(range(width), min(width, MOST_COLUMNS))))
        rows = list(zip(*table.columns, strict=False))
        rng.shuffle(rows)
        path = lake / f"{number // FILES_A_FOLDER:03}" / f"table-{number:06}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([table.headers, *rows])


def make_large_files(lake: Path, megabytes: int, copies: int = 1) -> None:
    """A CSV, a JSON Lines and a Parquet file, each of about this size, under several names."""
    lake.mkdir()
    for suffix, row_bytes in (("csv", 90), ("jsonl", 140), ("parquet", 48)):
        rows, first = ROWS.format(megabytes * 1_000_000 // row_bytes), lake / f"0.{suffix}"
        duckdb.sql(f"SET enable_progress_bar = false; COPY ({rows}) TO '{first}'")
        for number in range(1, copies):
            (lake / f"{number}.{suffix}").hardlink_to(first)


class Source(NamedTuple):
    text: str
    count: int
    """Its files or tables."""
    relay: Relay | None = None
    n_bytes: int = 0


@contextmanager
def on_s3(lake: Path) -> Iterator[Source]:
    paths = [path for path in lake.rglob("*") if path.is_file()]
    with seaweedfs() as port, ThreadPoolExecutor(4) as threads:
        upload = s3_client(port).upload_file
        list(threads.map(lambda x: upload(x, BUCKET, x.relative_to(lake).as_posix()), paths))
        n_bytes = sum(path.stat().st_size for path in paths)
        yield Source(f"s3://{BUCKET}", len(paths), Relay(port, LATENCY), n_bytes)


@contextmanager
def in_postgres(n_tables: int) -> Iterator[Source]:
    with private_server(find_programs()) as url:
        engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            for number in range(n_tables):
                connection.execute(sa.text(f"CREATE TABLE t{number} AS {ROWS.format(100)}"))
        address = sa.make_url(url)
        relay = Relay(f"{address.query['host']}/.s.PGSQL.5432", DATABASE_LATENCY)
        address = address.set(host=HOST, port=relay.port, query={})
        yield Source(address.render_as_string(hide_password=False), n_tables, relay)


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def compare_starts(checkouts: dict[str, Path]) -> None:
    """`annotate` on one small file as a whole process, with the checkouts taking turns."""
    command = [sys.executable, "-m", "watchog", "annotate", SMALL_FILE]
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in checkouts}
    for _ in range(STARTS):
        for name, code in checkouts.items():
            environment = os.environ | {"PYTHONPATH": str(code)}
            start, cpu_start = time.perf_counter(), cpu_seconds()
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
            runs[name].append((time.perf_counter() - start, cpu_seconds() - cpu_start))
    for name, timings in runs.items():
        seconds, cpu = map(statistics.median, zip(*timings, strict=True))
        print(f"start, {name}: {seconds:.2f} s ({cpu:.2f} s of CPU)", flush=True)


def timed_scan(code: Path, source: Source, out: Path, flags: list[str]) -> Cost:
    environment = {"PYTHONPATH": str(code)}
    if source.relay:
        environment |= s3_environment(source.relay.port)
    cost = measure(["scan", source.text, "--out", out, *flags], environment, worst_status=1)
    if not (out / "catalogue.html").exists():
        raise SystemExit(f"The scan by {code} wrote no catalogue.")
    return cost


def describe_results(out: Path) -> str:
    digest, n_tables, n_columns = hashlib.sha256(), 0, 0
    for part in sorted(out.rglob("*.jsonl")):
        content = part.read_bytes()
        digest.update(content)
        n_tables += content.count(b"\n")
        n_columns += content.count(b'{"index": ')
    return f"{n_tables:,} tables, {n_columns:,} columns, SHA-256 {digest.hexdigest()[:12]}"


def time_page(path: Path) -> str:
    """Opening the catalogue in Chromium, and its slowest search in any view, layout included."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        seconds = time.perf_counter() - start
        slowest = page.evaluate(TIME_SEARCHES)
    size = path.stat().st_size / 1e6
    return f"page: {size:.1f} MB, opens in {seconds:.2f} s, slowest search {slowest:.0f} ms"


def compare(
    source: Source, checkouts: dict[str, Path], setups: tuple[str, ...], page: bool
) -> None:
    last_seconds = {}
    for setup in setups:
        timings = []
        for name, code in checkouts.items():
            with tempfile.TemporaryDirectory() as out:
                if relay := source.relay:
                    relay.n_bytes = relay.n_requests = 0
                first = timed_scan(code, source, Path(out), SETUPS[setup])
                timings.append(first)
                line = (
                    f"  {setup}, {name}: {first.seconds:.1f} s ({first.cpu_seconds:.1f} s of CPU), "
                    f"{source.count / first.seconds:.1f} a second, {first.memory:.0f} MB"
                )
                if relay:
                    line += f", {relay.n_requests:,} requests"
                if source.n_bytes:
                    line += f", {relay.n_bytes / source.n_bytes:.1%} fetched"
                if "postgres" not in source.text:  # A database is read again in full.
                    line += (
                        f"; rescan {timed_scan(code, source, Path(out), SETUPS[setup])[0]:.2f} s"
                    )
                print(f"{line}; {describe_results(Path(out))}", flush=True)
                if page:
                    print(f"  {time_page(Path(out, 'catalogue.html'))}", flush=True)
        last_seconds[setup] = timings[-1].seconds
        if len(timings) == 2:
            old, new = timings
            print(
                f"  {setup}: {old.seconds / new.seconds:.2f} times the released rate "
                f"({old.cpu_seconds / new.cpu_seconds:.2f} by CPU time)",
                flush=True,
            )
    if {"local", "ray"} <= last_seconds.keys():
        print(f"  ray takes {last_seconds['ray'] / last_seconds['local']:.2f} times as long")


def main(
    *,
    data: Path,
    released: Path | None = None,
    cases: Several[Literal[*CASES]] = CASES,
    setups: Several[Literal[*SETUPS]] = ("local",),
    files: int = 10_000,
    objects: int = 400,
    megabytes: int = 120,
    tables: int = 1000,
    lake: Path | None = None,
    page: bool = False,
) -> None:
    """Time scans.

    Parameters
    ----------
    released
        Another checkout of Watchog, to time in the same run.
    cases
        `start` is `annotate` on one small file.
        `small` is FILES small CSV files, and `large` 12 files of MEGABYTES. `remote` is OBJECTS
        small files and `remote-large` three large ones, on SeaweedFS with 30 ms of latency.
        `postgres` is TABLES tables of 100 rows, with 1 ms of latency. `parts` is a data set of 100
        files and one of 10,000. `memory` is the command's own process, up to FILES files.
    lake
        Where to make the small files once, and keep them.
    page
        Also time the catalogue's page.
    """
    checkouts = {"released": released.resolve() / "src"} if released else {}
    checkouts["this"] = Path(watchog.__file__).parent.parent
    for case in cases:
        if case == "start":
            compare_starts(checkouts)
            continue
        if case in ("parts", "memory"):
            compare_parts() if case == "parts" else compare_memory(data, files)
            continue
        if case.startswith("remote") and not has_seaweedfs():
            print(f"{case}: not run, since SeaweedFS's `weed` is not on the PATH", flush=True)
            continue
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
            folder = lake if lake and case == "small" else Path(scratch, "lake")
            if case in ("small", "remote") and not folder.exists():
                make_lake(data, folder, files if case == "small" else objects)
            elif case in ("large", "remote-large"):
                make_large_files(folder, megabytes, copies=4 if case == "large" else 1)
            if case == "postgres":
                source = servers.enter_context(in_postgres(tables))
            elif case.startswith("remote"):
                source = servers.enter_context(on_s3(folder))
            else:
                source = Source(str(folder), sum(map(Path.is_file, folder.rglob("*"))))
            print(f"{case}: {source.count:,}", flush=True)
            compare(source, checkouts, setups, page)


if __name__ == "__main__":
    cyclopts.run(main)
