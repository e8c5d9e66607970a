import csv
import gzip
from collections.abc import Iterator
from pathlib import Path

from watchog.read.failures import OnError, reporting
from watchog.read.options import ReadOptions
from watchog.read.records import parse_records
from watchog.table import Table


def read_file(
    path: Path, options: ReadOptions | None = None, *, name: str, on_error: OnError = None
) -> Iterator[Table]:
    with reporting(name, on_error):
        if ".jsonl" in path.suffixes:
            with gzip.open(path) if path.suffix == ".gz" else open(path, "rb") as file:
                yield from parse_records(file, name)
        else:
            with open(path, newline="", encoding="utf-8-sig") as text:
                headers, *rows = csv.reader(text)
            yield Table(name, [list(cells) for cells in zip(*rows, strict=False)], headers)
