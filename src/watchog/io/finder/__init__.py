"""Finding the table among the rows of a file, sheet or page, in bounded memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, islice, takewhile

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.finder.footer import ends_in_record, find_end, find_next_table
from watchog.io.finder.header import (
    Start,
    find_start,
    has_row_names,
    is_surely_header,
    merge_levels,
)
from watchog.io.finder.kinds import TEXT, Column, kind_of, n_filled, profile
from watchog.io.options import ReadOptions
from watchog.io.sampling import BATCH_CELLS, Reservoir, Row
from watchog.table import Table

_HEAD_ROWS = 150
_TAIL_ROWS = 150
_RULE = re.compile(r"[-=_*+:]{4,}|```\w*")


class NoTable(Unreadable):
    """A file, sheet or element with nothing in it."""


def find_tables(id_: str, source: Iterable[Row], options: ReadOptions) -> Iterator[Table]:
    """The tables in these rows, one below another. The second has the id `id#2`."""
    rows, unread = iter(source), list[Row]()
    for number in count(1):
        # Rows that were read ahead come first. Those that this table leaves stay in `ahead`.
        ahead = iter(unread)
        table_id = id_ if number == 1 else f"{id_}#{number}"
        table, unread = _find(table_id, chain(ahead, rows), options, 0, options.header_row != 0)
        yield table
        if not unread:
            return
        unread += ahead
        options = replace(options, header_row=None)


def find_table(
    id_: str, source: Iterable[Row], options: ReadOptions, *, n_header_rows: int = 0
) -> Table:
    """The one table in these rows. Give `n_header_rows` where the format marks the first so."""
    return _find(id_, iter(source), options, n_header_rows, may_end=False)[0]


def _find(
    id_: str, rows: Iterator[Row], options: ReadOptions, n_header_rows: int, may_end: bool
) -> tuple[Table, list[Row]]:
    """The first table, and the rows that were read of the next."""
    head, offset = _read_head(rows, options.header_row)
    if options.header_row is not None:
        start = Start(0, min(options.header_row, 1))
    else:
        start = Start(0, n_header_rows) if n_header_rows else find_start(head)
    is_guess = options.header_row is None and not n_header_rows
    n_above = offset + start.header
    top, head = head[: start.body], head[start.body :]
    header_rows = top[start.header :]
    names = _name_columns(header_rows, head)
    columns = profile((row for row in head if row not in header_rows), len(names))
    body = Body(top, head, columns, options.sample_rows)
    n_notes, unread = _fill(body, chain(head, rows), may_end)

    cells = [list(map(str.strip, column)) for column in zip(*body.sample.rows(), strict=True)]
    cells = cells or [[] for _ in names]
    kept = [index for index, column in enumerate(cells) if names[index] or any(column)]
    left_out = {**body.left_out, "empty column": len(names) - len(kept)}
    table = Table(
        id=id_,
        columns=[cells[index] for index in kept],
        headers=[names[index] for index in kept] if header_rows else None,
        header_in_doubt=is_guess and bool(header_rows) and not is_surely_header(names, columns),
        skipped=[
            *([f"{count_of(n_above, 'row')} above the table"] if n_above else []),
            *(count_of(n, what) for what, n in left_out.items() if n),
            *([f"{count_of(n_notes, 'row')} below the table"] if n_notes else []),
        ],
    )
    return body.sample.mark(table), unread


def count_of(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def _trim(row: Row) -> Row:
    """The row without padding around its cells. A ruled line or a code fence is a blank row."""
    limits.check(len(row), limits.COLUMNS, "columns")
    row = list(map(str.strip, row))
    if row and row[0][:1].isalnum():
        return row
    return [""] * len(row) if _RULE.fullmatch("".join(row)) and max(map(len, row)) > 2 else row


def _read_head(rows: Iterator[Row], header_row: int | None) -> tuple[list[Row], int]:
    """The rows from the first that could be the table's, and how many came before them."""
    for offset, row in enumerate(rows):
        if offset + 1 == header_row if header_row else any(_trim(row)):
            return list(map(_trim, chain([row], islice(rows, _HEAD_ROWS)))), offset
    raise NoTable(f"it has no row {header_row}" if header_row else "it is empty")


def _name_columns(header_rows: list[Row], head: list[Row]) -> Row:
    """A name for each column, blank where it has none. Stray cells past the last are no column."""
    names = merge_levels(header_rows) if header_rows else []
    # What follows a gap may be another table, of another width.
    head = head[:3] + list(takewhile(any, head[3:])) if names else head
    records = [row for row in head if n_filled(row) > 1] or [row for row in head if any(row)]
    lengths = sorted(map(len, records))
    width = max(len(names), lengths[len(lengths) // 2 if names else -1] if lengths else 1)
    if width == len(names) + 1 > 2 and has_row_names(names, records):
        return ["", *names]
    return names + [""] * (width - len(names))


def _fill(body: Body, rows: Iterator[Row], may_end: bool) -> tuple[int, list[Row]]:
    """Add the table's rows to the body. Return the number of notes, and the next table's rows."""
    batch_rows = max(BATCH_CELLS // body.width, 2 * _TAIL_ROWS)
    batch, unread = list[Row](), list[Row]()
    while True:
        batch += islice(rows, batch_rows - len(batch))
        is_last = len(batch) < batch_rows
        next_table = find_next_table(batch, body.repeats, body.columns) if may_end else None
        if next_table is not None:
            batch, unread = batch[:next_table], batch[next_table:]
        if is_last or unread:
            break
        body.add(batch[:-_TAIL_ROWS])
        batch = batch[-_TAIL_ROWS:]
    while batch and not "".join(batch[-1]).strip():
        batch.pop()
    tail_start = max(len(batch) - _TAIL_ROWS, 0)
    if batch and ends_in_record(_trim(batch[-1]), max(map(len, batch[tail_start:]))):
        body.add(batch)
        return 0, unread
    tail = list(map(_trim, batch[tail_start:]))
    end = find_end(tail, body.columns)
    while end and not any(tail[end - 1]):
        end -= 1
    body.add(batch[: tail_start + end])
    return sum(map(any, tail[end:])), unread


class Body:
    """A table's records, gathered a batch at a time, less the rows that only lay it out."""

    def __init__(self, top: list[Row], head: list[Row], columns: list[Column], size: int) -> None:
        """`top` is the titles and header, `head` the first rows below, `columns` their profile."""
        self.sample = Reservoir(size)
        self.left_out: Counter[str] = Counter()
        self.width = len(columns)
        self.columns = columns
        self.repeats = [list(filter(None, row)) for row in top if any(row)]
        """What a paged report prints again on each page."""
        self._header_starts = {"", *(row[0] for row in top if row)}
        self._has_sections = _has_sections(head)

    def add(self, batch: list[Row]) -> None:
        width, starts = self.width, self._header_starts
        records = [
            row
            if len(row) == width and row[-1].strip() and row[0].strip() not in starts
            else self._tidy(row)
            for row in batch
        ]
        self.sample.add(list(filter(None, records)), range(width))

    def _tidy(self, row: Row) -> Row:
        """The row at the table's width, or nothing if it is no record."""
        limits.check(len(row), limits.COLUMNS, "columns")
        values = list(filter(None, map(str.strip, row)))
        if not values:
            self.left_out["blank row"] += 1
        elif values in self.repeats and self.width > 1:
            self.left_out["repeated header"] += 1
        elif len(values) == 1 and row[0].strip() and self._is_section(values[0]):
            self.left_out["section row"] += 1
        else:
            if len(row) > self.width:
                self.left_out["surplus cell"] += sum(map(bool, map(str.strip, row[self.width :])))
            return row[: self.width] + [""] * (self.width - len(row))
        return []

    def _is_section(self, label: str) -> bool:
        if self.width == 1:
            return False
        first = self.columns[0]
        is_heading = self._has_sections and not first.fits(label)
        return is_heading or label.startswith("# ") or (first.clashes(label) and _is_words(label))


def _is_words(cell: str) -> bool:
    return kind_of(cell) == TEXT or " " in cell


def _has_sections(head: list[Row]) -> bool:
    """Whether a lone first cell heads a group of records, rather than being a sparse record.

    It does where such rows open the table and recur, and lack cells that every other row has.
    """
    rows = [row for row in head if any(row)]
    if not rows or n_filled(rows[0]) > 1:
        return False
    lone = [n_filled(row) == 1 and bool(row[0]) for row in rows]
    records = [row for row, is_lone in zip(rows, lone, strict=True) if not is_lone]
    if not records or not lone[0] or not 2 <= sum(lone) <= len(records):
        return False
    return sum(map(all, zip(*records, strict=False))) > 2
