"""Do the types stay the same when a clean CSV is saved in another way? By `watchog annotate`."""

import csv
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

import cyclopts
import openpyxl

from benchmarks.reading import ANNOTATE
from watchog.io import read_tables
from watchog.table import is_missing

Rows = list[list[str]]


def save_csv(path: Path, rows: Rows, delimiter: str = ",", encoding: str = "utf-8") -> None:
    with open(path, "w", newline="", encoding=encoding, errors="replace") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)


def save_json(path: Path, rows: Rows) -> None:
    path.write_text(json.dumps(rows))


def save_xlsx(path: Path, rows: Rows) -> None:
    """As a spreadsheet would after opening the CSV: with numbers and dates typed."""

    def typed(cell: str) -> object:
        if re.fullmatch(r"-?(0|[1-9]\d{0,11})(\.\d+)?", cell):
            return float(cell)
        return parse_date(cell) or re.sub("^=|[\0-\x08\x0b-\x1f]", "", cell)

    book = openpyxl.Workbook()
    for row in [rows[0], *([typed(cell) for cell in row] for row in rows[1:])]:
        book.active.append(row)
    book.save(path)


def parse_date(cell: str) -> datetime | None:
    if not re.match(r"\d+[-/]\d+[-/]", cell):
        return None
    for spelling in "%Y-%m-%d", "%Y-%m-%dT00:00:00.000", "%m/%d/%Y", "%m/%d/%Y 12:00:00 AM":
        try:
            return datetime.strptime(cell, spelling)
        except ValueError:
            continue
    return None


def dates_as(spelling: str) -> Callable[[str], str]:
    return lambda cell: date.strftime(spelling) if (date := parse_date(cell)) else cell


def missing_as(word: str) -> Callable[[str], str]:
    return lambda cell: word if is_missing(cell) else cell


def decimal_comma(cell: str) -> str:
    return cell.replace(".", ",") if re.fullmatch(r"-?\d+\.\d+", cell) else cell


WAYS: dict[str, tuple[Callable[[Path, Rows], None], Callable[[str], str]]] = {
    "clean": (save_csv, str),
    "semicolons": (partial(save_csv, delimiter=";"), str),
    "pipes, UTF-8 with BOM": (partial(save_csv, delimiter="|", encoding="utf-8-sig"), str),
    "tabs, UTF-16": (partial(save_csv, delimiter="\t", encoding="utf-16"), str),
    "Windows-1252": (partial(save_csv, encoding="cp1252"), str),
    "JSON": (save_json, str),
    "Excel": (save_xlsx, str),
    "decimal commas": (partial(save_csv, delimiter=";"), decimal_comma),
    "dates as 31.01.2024": (save_csv, dates_as("%d.%m.%Y")),
    "dates as 31 Jan 2024": (save_csv, dates_as("%d %b %Y")),
    "upper case": (save_csv, str.upper),
    "lower case": (save_csv, str.lower),
    "missing as NA": (save_csv, missing_as("NA")),
    "missing as NULL": (save_csv, missing_as("NULL")),
}


def annotate(folder: Path, model: str | None) -> dict[int, list[str | None]]:
    command = [*ANNOTATE, *(["--model", model] if model else []), str(folder)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout.splitlines()
    return {
        int(Path(result["id"]).name): [column["type"] for column in result["columns"]]
        for result in map(json.loads, lines)
    }


def main(*, data: Path, split: str = "test", model: str | None = None) -> None:
    tables = list(read_tables(data / "opendata" / f"{split}.jsonl.gz"))
    clean: dict[int, list[str | None]] = {}
    everything: list[bool] = []
    print(f"{'':24}{'refused':>8}{'same type':>12}   of the columns whose text changed")
    for way, (save, respell) in WAYS.items():
        with tempfile.TemporaryDirectory() as folder:
            for number, table in enumerate(tables):
                rows = [list(map(respell, row)) for row in zip(*table.columns, strict=False)]
                save(Path(folder, str(number)), [table.headers or [], *rows])
            types = annotate(Path(folder), model)
        clean = clean or types
        same, same_if_changed = [], []
        for number, expected in clean.items():
            found = types.get(number, [])
            for index, cells in enumerate(tables[number].columns[: len(expected)]):
                same.append(len(found) == len(expected) and found[index] == expected[index])
                if list(map(respell, cells)) != cells:
                    same_if_changed.append(same[-1])
        everything += same if way != "clean" else []
        changed = f"{share(same_if_changed)} of {len(same_if_changed)}" if same_if_changed else ""
        print(f"{way:24}{len(tables) - len(types):8}{share(same):>12}   {changed}", flush=True)
    print(f"{share(everything)} of {len(everything):,} columns kept their type")


def share(flags: list[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%}"


if __name__ == "__main__":
    cyclopts.run(main)
