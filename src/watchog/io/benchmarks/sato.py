"""Sato's VizNet tables, raw or as Doduo ships them. The labels were headers, so none are kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from watchog.io.benchmarks.files import column_number, csv_columns, csv_fields
from watchog.table import Table

# pandas names the second `city` of a table `city.1`.
_REPEAT_NUMBER = re.compile(r"(\.\d+)+$")
_UNLABELLED_CLASS_ID = "-1"


class _Column(NamedTuple):
    number: int
    label: str
    cells: list[str]


def read_raw(path: Path) -> Table:
    headers, columns = csv_columns(path)
    labels = (_REPEAT_NUMBER.sub("", header.strip()) for header in headers)
    return Table(str(path), columns, types={i: [label] for i, label in enumerate(labels) if label})


def read_doduo(path: Path, separator: str | None) -> Iterator[Table]:
    """A row a column. A first pass counts each table's rows, so they need not be neighbours."""
    widths: Counter[str] = Counter()
    n_with_semicolons = 0
    for table_id, data in csv_fields(path, ["table_id", "data"]):
        widths[table_id] += 1
        n_with_semicolons += ";" in data
    # Doduo joins cells by spaces, and REVEAL's files of the same layout by semicolons.
    separator = separator or (";" if 2 * n_with_semicolons > widths.total() else " ")

    unfinished: dict[str, list[_Column]] = defaultdict(list)
    rows = csv_fields(path, ["table_id", "col_idx", "class", "class_id", "data"])
    for table_id, number, name, class_id, data in rows:
        label = "" if class_id == _UNLABELLED_CLASS_ID else name
        cells = data.split(separator) if data else []
        unfinished[table_id].append(_Column(column_number(number), label, cells))
        if len(unfinished[table_id]) == widths[table_id]:
            columns = sorted(unfinished.pop(table_id))
            types = {i: [column.label] for i, column in enumerate(columns) if column.label}
            yield Table(table_id, [column.cells for column in columns], types=types)
