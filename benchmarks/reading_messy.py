"""Header, columns and rows of the messy files, against their manifest."""

import csv
import json
from pathlib import Path

import cyclopts

from watchog.io import ReadOptions, read_tables


def main(*, data: Path) -> None:
    folder = data / "messy"
    with open(folder / "manifest.tsv", encoding="utf-8") as file:
        entries = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    n_right = 0
    for entry in entries:
        [table] = read_tables(folder / entry["file"], ReadOptions(sheet=entry["sheet"] or None))
        found = table.headers, len(table.columns), table.n_rows
        expected = json.loads(entry["header"]), int(entry["columns"]), int(entry["data_rows"])
        n_right += found == expected
        if found != expected:
            print(f"{table.id}: expected {expected}, found {found}, skipped {table.skipped}")
    print(f"{n_right} of {len(entries)} tables are read as the manifest has them")


if __name__ == "__main__":
    cyclopts.run(main)
