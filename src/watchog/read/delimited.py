"""CSV and TSV, with any separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from watchog.read import limits
from watchog.read.dialects import Dialect, detect_dialect
from watchog.read.failures import Unreadable
from watchog.read.finder import find_table
from watchog.read.options import ReadOptions
from watchog.read.sampling import Row
from watchog.read.text import LARGE_FILE_BYTES, open_text, read_lines, spread_blocks
from watchog.table import Table

_DIALECT_CHARACTERS = 1_000_000
_HEAD_ROWS = 200
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')


def read_delimited(path: Path, name: str, encoding: str, options: ReadOptions) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    with open_text(path, encoding) as file:
        start = file.read(_DIALECT_CHARACTERS).removeprefix("\ufeff")
        hint = _EXCEL_HINT.match(start)
        dialect = detect_dialect(start, options.delimiter or (hint[1] if hint else None))
        file.seek(0)
        lines = read_lines(file)
        first = next(lines, "").removeprefix("\ufeff")
        rows = _parse_file(chain(["\n" if hint else first], lines), dialect)
        if path.stat().st_size <= LARGE_FILE_BYTES or not options.sample_rows:
            return find_table(name, rows, options)
        head = list(islice(rows, _HEAD_ROWS + (options.header_row or 0)))
    table = find_table(name, chain(head, _spread_rows(path, encoding, dialect, head)), options)
    return replace(table, sampled=True, source_rows=None)


def _parse(lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    if dialect.delimiter == " ":
        lines = (line.strip(" ") for line in lines)
    return csv.reader(
        lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quotechar,
        escapechar=dialect.escapechar,
        skipinitialspace=True,
    )


def _parse_file(lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    # A quote that is never closed swallows the rest of the file, and so this last line too.
    end = "\0end"
    rows = _parse(chain(lines, [end]), dialect)
    try:
        row, number = next(rows), 1
        for following in rows:
            yield row
            row, number = following, number + 1
    except csv.Error as error:
        raise Unreadable(
            f"a cell passes the limit of {limits.CELL_CHARACTERS:,} characters, "
            "or a quote is never closed"
        ) from error
    if row != [end]:
        raise Unreadable(f"a quote in row {number} is never closed")


def _spread_rows(path: Path, encoding: str, dialect: Dialect, head: list[Row]) -> Iterator[Row]:
    width = Counter(map(len, head)).most_common(1)[0][0]
    line_length = sum(len(row) + sum(map(len, row)) for row in head) // len(head)
    for block in spread_blocks(path, encoding, line_length):
        # A block may start inside a quoted cell. Rows read out of step have the wrong width.
        try:
            rows = list(_parse(io.StringIO(block, newline=""), dialect))
        except csv.Error:
            continue
        yield from (row for row in rows if len(row) == width)
