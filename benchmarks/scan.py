"""The rate and memory of `watchog scan`, and of a rescan, on a lake of small CSV files."""

import csv
import hashlib
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import cyclopts
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.options import Several
from watchog.io import ReadOptions, read_tables

FILES_A_FOLDER = 1000
MOST_COLUMNS = 12
SETUPS = {
    "one": ["--workers", "1"],
    "local": ["--workers", "2"],
    "ray": ["--workers", "2", "--engine", "ray"],
}
TIME_SEARCHES = """() => Math.max(...Object.keys(VIEWS).flatMap((view) =>
  ["", "e", "date", "zip table-00"].map((words) => {
    const start = performance.now();
    filters.elements.words.value = words;
    show(view);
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


def timed_scan(lake: Path, out: Path, flags: list[str]) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes of all of its processes together."""
    command = [sys.executable, "-m", "watchog", "scan", lake, "--out", out, *flags]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as scan:
        while scan.returncode is None:
            with suppress(psutil.Error):
                top = psutil.Process(scan.pid)
                peak = max(peak, sum(x.memory_info().rss for x in [top, *top.children(True)]))
            with suppress(subprocess.TimeoutExpired):
                scan.wait(0.5)
    return time.perf_counter() - start, peak / 1e6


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


def main(
    *,
    data: Path,
    files: int = 10_000,
    lake: Path | None = None,
    setups: Several[Literal[*SETUPS]] = tuple(SETUPS),
    page: bool = False,
) -> None:
    """LAKE is where to make the files once, and keep them. --page also times the catalogue."""
    with tempfile.TemporaryDirectory() as scratch:
        lake = lake or Path(scratch, "lake")
        if not lake.exists():
            make_lake(data, lake, files)
        for setup in setups:
            out = Path(scratch, setup)
            seconds, megabytes = timed_scan(lake, out, SETUPS[setup])
            again, _ = timed_scan(lake, out, SETUPS[setup])
            print(
                f"{setup}: {seconds:.1f} s, {files / seconds:.0f} files/s, "
                f"{megabytes:.0f} MB; rescan {again:.2f} s; {describe_results(out)}",
                flush=True,
            )
            if page and setup == "local":
                print(time_page(out / "catalogue.html"), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
