"""Real tables saved as CSV, clean and in messy layouts: is each found with its header and rows?"""

import csv
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Literal

import cyclopts

from watchog.io import read_tables
from watchog.model.first_row import settle_first_rows

Rows = list[list[str]]


def padded(rows: Rows) -> Rows:
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


TITLES = [["Quarterly report"], ["Prepared by the statistics office, March 2021"], []]
KEYS = [["Report:", "Quarterly"], ["Exported:", "2021-03-01"], []]
NOTES = [[], ["Source: the statistics office"], ["Figures for the last year are provisional."]]
LAYOUTS: dict[str, Callable[[list[str], Rows], Rows]] = {
    "clean": lambda header, rows: [header, *rows],
    "no header": lambda header, rows: rows,
    "titles": lambda header, rows: [*TITLES, header, *rows],
    "one padded title": lambda header, rows: padded([TITLES[0], header, *rows]),
    "keys and values": lambda header, rows: padded([*KEYS, header, *rows]),
    "footnotes": lambda header, rows: padded([header, *rows, *NOTES]),
    "repeated header": lambda header, rows: [header, *rows[:3], [], header, *rows[3:]],
    "margins": lambda header, rows: padded([[], *(["", *row, ""] for row in [header, *rows])]),
    "sections": lambda header, rows: padded([header, ["East"], *rows[:3], ["West"], *rows[3:]]),
}


def main(
    *,
    data: Path,
    corpus: str = "unlabelled/opendata.jsonl.gz",
    start: int = 1000,
    tables: int = 500,
    show: Literal[*LAYOUTS] | None = None,
) -> None:
    """The tables before START shaped the rules. SHOW names a layout whose misses to print."""
    right: Counter[str] = Counter()
    n_tables, choose = 0, random.Random(0).choice
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for table in islice(read_tables(data / corpus), start, start + tables):
            header = [name.strip() for name in table.headers or []]
            rows = [list(row) for row in zip(*table.columns, strict=False) if "".join(row).strip()]
            rows = [row for row in rows if row != header]
            if len(rows) < 5 or not header or not all(header):
                continue
            n_tables += 1
            for layout, arrange in LAYOUTS.items():
                with open(path, "w", newline="", encoding="utf-8") as file:
                    csv.writer(file, delimiter=choose(",;\t|")).writerows(arrange(header, rows))
                [found, *_] = settle_first_rows(list(read_tables(path)))
                expected = None if layout == "no header" else header, len(rows)
                right[layout] += (is_right := (found.headers, found.n_rows) == expected)
                if layout == show and not is_right:
                    lines = [line[:150] for line in path.read_text().splitlines()]
                    print(table.id, str(found.headers)[:90], found.n_rows, found.skipped)
                    print(*lines[:4], "...", lines[-1], "", sep="\n")
    for layout in LAYOUTS:
        print(f"{layout:20}{right[layout] / n_tables:.1%} of {n_tables}")


if __name__ == "__main__":
    cyclopts.run(main)
