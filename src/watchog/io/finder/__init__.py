"""Finding the table among the rows of a file, sheet or page, in bounded memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.finder.body import Body
from watchog.io.finder.footer import find_end, find_next_table
from watchog.io.finder.header import Start, find_start, is_surely_header, merge_levels
from watchog.io.finder.kinds import n_filled, profile
from watchog.io.options import ReadOptions
from watchog.io.sampling import BATCH_CELLS, Row
from watchog.table import Table

_HEAD_ROWS = 150
_TAIL_ROWS = 150
_RULE = re.compile(r"[-=_*+:]{4,}|```\w*")


class NoTable(Unreadable):
    """A file, sheet or element with nothing in it."""


def find_table(
    name: str, source: Iterable[Row], options: ReadOptions, *, n_header_rows: int = 0
) -> Table:
    """The table in these rows. Give `n_header_rows` where the format marks the first rows so."""
    rows = iter(source)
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
    below = _fill(body, chain(head, rows), offset + start.body)

    cells = [list(map(str.strip, column)) for column in zip(*body.sample.rows(), strict=True)]
    cells = cells or [[] for _ in names]
    kept = [index for index, column in enumerate(cells) if names[index] or any(column)]
    left_out = body.left_out + Counter({"empty column": len(names) - len(kept)})
    table = Table(
        id=name,
        columns=[cells[index] for index in kept],
        headers=[names[index] for index in kept] if header_rows else None,
        header_in_doubt=is_guess and bool(header_rows) and not is_surely_header(names, head),
        skipped=[
            *([f"{count_of(n_above, 'row')} above the table"] if n_above else []),
            *(count_of(count, what) for what, count in left_out.items()),
            *below,
        ],
    )
    return body.sample.mark(table)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _trim(row: Row) -> Row:
    """The row without padding around its cells. A ruled line or a code fence is a blank row."""
    limits.check(len(row), limits.COLUMNS, "columns")
    row = list(map(str.strip, row))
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
    records = [row for row in head if n_filled(row) > 1] or [row for row in head if any(row)]
    lengths = sorted(map(len, records))
    width = max(len(names), lengths[len(lengths) // 2 if names else -1] if lengths else 1)
    has_row_names = (
        width == len(names) + 1 > 2
        and all(len(row) == width and row[-1] for row in records)
        and len({row[0] for row in records}) == len(records) > 1
    )
    # R writes no name above its row names.
    return ["", *names] if has_row_names else names + [""] * (width - len(names))


def _fill(body: Body, rows: Iterator[Row], offset: int) -> list[str]:
    """Add the rows to the body, up to where the table ends, and say what lay below it."""
    batch_rows = max(BATCH_CELLS // body.width, 2 * _TAIL_ROWS)
    batch = list(islice(rows, batch_rows))
    while len(batch) == batch_rows:
        body.add(batch[:-_TAIL_ROWS])
        offset += batch_rows - _TAIL_ROWS
        batch = [*batch[-_TAIL_ROWS:], *islice(rows, batch_rows - _TAIL_ROWS)]
    while batch and not "".join(batch[-1]).strip():
        batch.pop()

    tail_start = max(len(batch) - _TAIL_ROWS, 0)
    tail = list(map(_trim, batch[tail_start:]))
    next_table = find_next_table(tail, body.repeats, body.columns)
    end = find_end(tail[:next_table], body.columns)
    while end and not any(tail[end - 1]):
        end -= 1
    body.add(batch[: tail_start + end])
    n_notes = sum(map(any, tail[end:next_table]))
    below = [f"{count_of(n_notes, 'row')} below the table"] if n_notes else []
    if next_table is not None:
        number = offset + tail_start + next_table + 1
        below.append(f"another table further down (read it with --header-row {number})")
    return below
