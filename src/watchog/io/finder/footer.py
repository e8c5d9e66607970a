"""Finding where a table ends."""

from itertools import pairwise, takewhile

from watchog.io.finder.header import is_surely_header
from watchog.io.finder.kinds import (
    MISSING,
    TEXT,
    Column,
    is_marked_as_note,
    is_name,
    kind_of,
    n_filled,
    profile,
    typical_fill,
)
from watchog.io.sampling import Row

_LONGEST_VALUE_WORDS = 5
_COMPARED_ROWS = 8


def ends_in_record(last: Row, width: int) -> bool:
    """Whether the last row, trimmed, is too full for a note. Then no row is one."""
    return n_filled(last) > max(2, width / 2)


def find_end(rows: list[Row], columns: list[Column]) -> int:
    """The index at which notes start in a table's last rows, which are trimmed. Totals are data."""
    if not rows or ends_in_record(rows[-1], max(map(len, rows))):
        return len(rows)
    typical = typical_fill(rows)
    start = len(rows)
    while start and _may_be_note(rows[start - 1], columns, typical):
        start -= 1
    gaps = sum(any(above) and not any(row) for above, row in pairwise(rows[:start]))
    is_double_spaced = gaps > max(1, start / 4)
    is_dense = all(column.is_full for column in columns if column.values)
    after_gap = False
    for index in range(start, len(rows)):
        row = rows[index]
        if not any(row):
            after_gap = index > 0 and not is_double_spaced
            continue
        is_sparse = n_filled(row) < typical
        if _is_marked(row, columns) and (is_sparse or after_gap or _clashes(row, columns)):
            return index
        if after_gap and (is_sparse or _clashes(row, columns)):
            return index
        if is_sparse and _clashes(row, columns):
            # Where every record is complete, the sparse rows before this one are notes too.
            return start if is_dense else index
        if is_sparse and _is_prose(row, columns):
            return index
    return len(rows)


def find_next_table(rows: list[Row], repeats: list[Row], columns: list[Column]) -> int | None:
    """The index of the header of a different table, set below this one after a blank row."""
    if all(filled := list(map(any, rows))):
        return None
    gap = 0
    filled.append(False)
    while gap + 1 < len(rows):
        index = gap = filled.index(False, gap + 1)
        while index < len(rows) and n_filled(list(map(str.strip, rows[index]))) < 2:
            index += 1
        following = [list(map(str.strip, row)) for row in rows[index : index + _COMPARED_ROWS]]
        if len(following) > 1 and list(filter(None, following[0])) not in repeats:
            below = list(takewhile(any, following[1:]))
            if below and _heads_another(following[0], below, columns, any(filled[gap:index])):
                return index
        gap = index
    return None


def _heads_another(row: Row, below: list[Row], columns: list[Column], has_title: bool) -> bool:
    are_distinct_names = all(map(is_name, row)) and len({"", *row}) == n_filled(row) + 1
    if not (are_distinct_names and n_filled(row) >= n_filled(below[0]) > 1):
        return False
    is_reshaped = _extent(row) == _extent(below[0]) != len(columns)
    if all(map(is_name, below[0])):
        # Words over words may be notes, or records with words for their unknown numbers.
        is_foreign = all(_clashes(each, columns) or len(each) != len(columns) for each in below)
        is_even = all(n_filled(each) == n_filled(row) for each in below)
        return len(below) > 2 and is_foreign and is_even and not is_marked_as_note(row)
    has_new_kind = any(
        kind_of(cell) not in (TEXT, MISSING, *column.kinds)
        for cell, column in zip(below[0], columns, strict=False)
    )
    n_clashes = sum(map(Column.clashes, columns, row, strict=False))
    # One word among numbers may be only a record's.
    n_signs = n_clashes + has_title + is_reshaped + _clashes(below[0], columns)
    return n_signs > 1 or (has_new_kind and is_surely_header(row, profile(below, len(row))))


def _may_be_note(row: Row, columns: list[Column], typical: int) -> bool:
    fitting = list(map(Column.fits, columns, row, strict=False))
    is_numbered_note = n_filled(row) == 2 < typical and fitting[:1] == [True] and sum(fitting) == 1
    if is_numbered_note and (_clashes(row, columns) or _is_prose(row, columns)):
        return True
    if any(fitting):
        return _is_marked(row, columns) and n_filled(row) <= min(2, typical / 2)
    is_sparse = n_filled(row) <= max(1, typical / 2)
    return is_sparse or (
        n_filled(row) == 2 and (_clashes(row, columns) or _is_marked(row, columns))
    )


def _is_marked(row: Row, columns: list[Column]) -> bool:
    """Whether a row starts as a note does, and the table's own values do not."""
    values = columns[0].values if row[0] else []
    return is_marked_as_note(row) and not any(is_marked_as_note([value]) for value in values)


def _clashes(row: Row, columns: list[Column]) -> bool:
    return any(map(Column.clashes, columns, row, strict=False))


def _is_prose(row: Row, columns: list[Column]) -> bool:
    """Whether a cell is a sentence, in a column of much shorter values."""
    return any(
        cell.count(" ") >= _LONGEST_VALUE_WORDS
        and len(cell) > 2 * max(map(len, column.values), default=len(cell))
        for cell, column in zip(row, columns, strict=False)
    )


def _extent(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)
