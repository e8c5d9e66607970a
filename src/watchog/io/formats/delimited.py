"""CSV and TSV, with any separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TextIO

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.finder import find_tables
from watchog.io.finder.kinds import n_filled
from watchog.io.finder.seams import find_seams, shape_of
from watchog.io.formats.dialects import Dialect, detect_dialect
from watchog.io.input_file import InputFile, read_lines
from watchog.io.sampling import Row
from watchog.table import Table

_DIALECT_CHARACTERS = 1_000_000
_HEAD_ROWS = 200
_SHAPE_ROWS = 10
_DOS_END_OF_FILE = "\x1a"
_TEXT_FORMULA = re.compile(r'^="([^"]*)"$')
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')


def read_delimited(file: InputFile) -> Iterator[Table]:
    with file.open_text() as text:
        dialect, rows = _open_rows(text, file.options.delimiter)
        if not file.is_large:
            yield from map(_unwrap_text_formulas, find_tables(file.id, rows, file.options))
            return
        head = list(islice(rows, _HEAD_ROWS + (file.options.header_row or 0)))
    for table in find_tables(file.id, chain(head, _spread_rows(file, dialect, head)), file.options):
        yield replace(_unwrap_text_formulas(table), sampled=True, source_rows=None)


def is_delimited(file: InputFile) -> bool:
    """Whether text is plainly a table, unlike prose or code: most rows have the same few cells."""
    with file.open_text() as text:
        try:
            rows = list(islice(filter(any, _open_rows(text, file.options.delimiter)[1]), 100))
        except Unreadable:
            return False
    width, count = (Counter(map(len, rows)).most_common(1) or [(0, 0)])[0]
    n_full = sum(len(row) == width and n_filled(row) > 1 for row in rows)
    return count >= max(2, 0.7 * len(rows)) and 2 * n_full > count


def _open_rows(text: TextIO, delimiter: str | None) -> tuple[Dialect, Iterator[Row]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    start = text.read(_DIALECT_CHARACTERS).removeprefix("\ufeff")
    hint = _EXCEL_HINT.match(start)
    dialect = detect_dialect(start, delimiter or (hint[1] if hint else None))
    text.seek(0)
    lines = read_lines(text)
    first = next(lines, "").removeprefix("\ufeff")
    return dialect, _parse_file(chain(["\n" if hint else first], lines), dialect)


def _unwrap_text_formulas(table: Table) -> Table:
    """Exports write ="007" to keep Excel from dropping the zeros."""
    for cells in table.columns:
        if '="' in "".join(cells):
            cells[:] = [_TEXT_FORMULA.sub(r"\1", cell) for cell in cells]
    return table


def _parse(lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    if dialect.delimiter == " ":
        lines = (line.strip(" ") for line in lines)
    return csv.reader(
        lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quotechar,
        quoting=csv.QUOTE_MINIMAL if dialect.quotechar else csv.QUOTE_NONE,
        escapechar=dialect.escapechar,
        skipinitialspace=True,
    )


def _parse_file(lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    # A quote that is never closed swallows the rest of the file, and so this last line too.
    end = "\0end"
    rows = _parse(chain(filter(_DOS_END_OF_FILE.__ne__, lines), [end]), dialect)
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


def _spread_rows(file: InputFile, dialect: Dialect, head: list[Row]) -> Iterator[Row]:
    """Rows from all over a large file, and those around each place where another table starts."""

    def rows_in(span: range) -> list[Row]:
        return _block_rows(file.lines_in([span])[span], dialect, width)

    width = _usual_width(head)
    head_length = sum(len(row) + sum(map(len, row)) for row in head)
    texts = file.spread_blocks(head_length // len(head))
    shapes = {head_length: shape_of(head[::-1])}
    for span, text in texts.items():
        if span.start > head_length and (rows := _block_rows(text, dialect, width, _SHAPE_ROWS)):
            shapes[span.start] = shape_of(rows)
    seams = find_seams(shapes, len(next(iter(texts), range(head_length))), rows_in)
    apart = {x: text for x, text in texts.items() if not any(_overlap(x, seam) for seam in seams)}
    for _, text in sorted((apart | file.lines_in(seams)).items(), key=lambda each: each[0].start):
        yield from _block_rows(text, dialect, width)


def _overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop


def _usual_width(rows: list[Row]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _block_rows(block: str, dialect: Dialect, width: int, most: int | None = None) -> list[Row]:
    """`width` is that of the file's first table."""
    try:
        rows = list(islice(_parse(io.StringIO(block, newline=""), dialect), most))
    except csv.Error:
        return []
    if not (rows and dialect.quotechar and dialect.quotechar in block):
        return rows
    # A block may start or end inside a quoted cell. Rows read out of step are uneven.
    widths = {width, max(_usual_width(rows), 2)}
    triples = enumerate(zip(rows, rows[1:], rows[2:], strict=False), start=1)
    even = [n for n, (a, row, b) in triples if len(a) == len(row) == len(b) in widths]
    # Once in step, an uneven row may be the gap before another table, or one of its rows.
    return rows[even[0] : None if len(rows[-1]) == len(rows[-2]) else -1] if even else []
