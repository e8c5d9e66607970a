"""Finding where a table starts, and the one or two rows that name its columns."""

import re
from collections import Counter
from itertools import islice, pairwise, takewhile, zip_longest
from operator import eq
from typing import NamedTuple

from watchog.io.finder.kinds import (
    NUMBER,
    TEXT,
    Column,
    is_marked_as_note,
    is_name,
    is_year,
    kind_of,
    n_filled,
    profile,
    typical_fill,
)
from watchog.io.sampling import Row

_LONGEST_PREAMBLE = 100
# The kind of cell that a name promises, by its last word.
_PROMISES = re.compile(
    r"""(?:.*[\W_]|.*[a-z](?=[A-Z]))?(?i:
    (?P<number>age|amount|balance|cost|count|id|price|qty|quantity|salary|score|total|weight|year)
    |(?P<email>e?mail)|(?P<date>date|dob)|(?P<url>url)
    |(?P<text>category|city|country|description|gender|name|sex|state|status|title|type))""",
    re.VERBOSE,
)


class Start(NamedTuple):
    """`rows[header:body]` is the header, which may be no rows. What is above it is left out."""

    header: int
    body: int


def find_start(rows: list[Row]) -> Start:
    """Where the table starts in the first rows of a file, which are trimmed and not all blank."""
    is_grid = all(rows[0]) and all(map(any, rows)) and len(set(map(len, rows))) == 1
    is_untitled = is_grid and not is_marked_as_note(rows[0])
    first = 0 if is_untitled else _past_notes(rows, _first_full_row(rows))
    row, above = rows[first], rows[first - 1] if first else []
    if first + 1 < len(rows) and _are_two_levels(row, rows[first + 1], rows[first + 2 :]):
        return Start(first, first + 2)
    if _are_two_levels(above, row, rows[first + 1 :]):
        return Start(first - 1, first + 1)
    if is_header(row, rows[first + 1 :]):
        return Start(first, first + 1)
    columns = profile(rows[first:], len(row))
    while first and _is_sparse_data(rows[first - 1], columns):
        first -= 1
    if first and _is_sparse_header(rows[first - 1], rows[first:]):
        return Start(first - 1, first)
    return Start(first, first)


def merge_levels(levels: list[Row]) -> Row:
    """One name a column. An upper name carries over the blanks to its right, as merged cells do."""
    names = levels[-1]
    for upper in reversed(levels[:-1]):
        group, merged = "", []
        for top, name in zip_longest(upper, names, fillvalue=""):
            group = (top or group) if name and name != top else ""
            is_repeat = name == top or name.startswith(f"{top} ")
            merged.append(name if top and is_repeat else f"{group or top} {name}".strip())
        names = merged
    return names


def is_header(row: Row, below: list[Row]) -> bool:
    """Whether a row names the columns below it. With no sign either way it does, as most do."""
    columns = profile((other for other in below if other != row), len(row))
    if not any(column.values for column in columns):
        return all(map(is_name, row))
    pairs = zip(_without_new_words(row, columns), columns, strict=True)
    if not any(cell and (column.fits(cell) or cell in column.values) for cell, column in pairs):
        return True
    if columns[0].clashes(row[0]) and not columns[0].kinds[TEXT] and kind_of(row[0]) == TEXT:
        return True
    has_numbers = any(column.kinds[NUMBER] > column.kinds[TEXT] for column in columns)
    if has_numbers and all(kind_of(cell) == TEXT for cell in row):
        return True
    as_names = _standing_out(row, columns)
    as_data = sum(
        column.fits(cell) or cell in column.values
        for cell, column in zip(row, columns, strict=True)
        if cell not in as_names
    )
    return 3 * len(as_names) >= as_data or _is_numbering(row, columns)


def is_surely_header(row: Row, columns: list[Column]) -> bool:
    """Whether a header is beyond doubt: it has words above columns of numbers, dates or the like.

    Words above words prove nothing, since `name,city` and `Ada,London` look the same from here.
    """
    rest = _without_new_words(row, columns)
    names = _standing_out(rest, columns)
    n_against = sum(
        (cell not in names and column.fits(cell)) or cell in column.values
        for cell, column in zip(rest, columns, strict=True)
        if cell
    )
    proofs = (
        column
        for cell, other, column in zip(row, rest, columns, strict=True)
        if (cell != other or cell in names) and column.is_strictly_typed
    )
    return any(islice(proofs, n_against, None)) or _is_numbering(row, columns)


def has_row_names(names: Row, records: list[Row]) -> bool:
    """Whether a header that is one name short lacks its first, as R's does, and not its last."""
    columns = profile(records, len(names) + 1)
    labels = [row[0] for row in records]
    are_full = all(len(row) == len(columns) and row[-1] for row in records)
    if not (are_full and len(set(labels)) == len(labels) > 1):
        return False
    kinds = [column.kinds.most_common(1)[0][0] if column.kinds else "" for column in columns]
    promised = [match and match.lastgroup for match in map(_PROMISES.fullmatch, names)]
    in_place, shifted = (sum(map(eq, promised, each, strict=False)) for each in (kinds, kinds[1:]))
    if in_place != shifted:
        return shifted > in_place
    are_row_numbers = labels == [str(number) for number in range(1, len(labels) + 1)]
    is_matrix = kinds[0] != NUMBER and 2 * kinds.count(NUMBER) > len(names) and not promised[0]
    return are_row_numbers or is_matrix


def _without_new_words(row: Row, columns: list[Column]) -> Row:
    """Blank the cells that are words and not in their column. Most headers have no others."""
    pairs = zip(row, columns, strict=True)
    return ["" if kind_of(x) == TEXT and x not in column.cells else x for x, column in pairs]


def _first_full_row(rows: list[Row]) -> int:
    typical = typical_fill(rows)
    needed = max(min(typical, 2), typical / 2)
    return next(index for index, row in enumerate(rows) if n_filled(row) >= needed)


def _past_notes(rows: list[Row], first: int) -> int:
    """Move on to a later header, if the rows before it are notes that happen to fill cells."""
    usual_length = Counter(len(row) for row in rows[first:] if any(row)).most_common(1)[0][0]
    notes: list[Row] = []
    for index in range(first, min(len(rows) - 1, first + _LONGEST_PREAMBLE)):
        row = rows[index]
        if notes and any(row) and row != rows[first] and all(map(is_name, row)):
            after_gap = not any(rows[index - 1])
            if _outranks(row, notes, rows[index + 1 :], after_gap, usual_length):
                first, notes = index, []
        if any(row):
            notes.append(row)
    return first


def _outranks(row: Row, notes: list[Row], below: list[Row], after_gap: bool, length: int) -> bool:
    """Whether a row of names is a likelier header than the first of the rows above it."""
    filled = n_filled(row)
    are_marked = all(map(is_marked_as_note, notes)) and not is_marked_as_note(row)
    are_odd = all(
        n_filled(note) < filled or is_marked_as_note(note) or len(note) > len(row) == length
        for note in notes
    )
    if not (are_odd or after_gap):
        return False
    below = list(takewhile(lambda other: other != row, below))
    columns = profile(below, len(row))
    names = _standing_out(row, columns)
    is_a_table = len(notes) > 2 and bool(_standing_out(notes[0], profile(notes[1:], len(notes[0]))))
    is_block = len(notes) > 3 and len({*map(n_filled, notes)}) == 1 and n_filled(notes[0]) > 2
    is_one_name_short = len(notes) == 1 and 1 < n_filled(notes[0]) == len(notes[0]) == filled - 1
    if is_one_name_short and not (names or after_gap or " " in "".join(notes[0])):
        return False
    if is_block and after_gap and not are_marked and all(map(is_name, notes[0])):
        return False
    if is_a_table and not are_marked and (not are_odd or len(notes) > sum(map(any, below))):
        return False
    if len(notes) == 1 and n_filled(notes[0]) >= filled and len(notes[0]) == len(row):
        # A header may itself start with # or "Source".
        are_odd = are_marked = notes[0][0].endswith(":") and not notes[0][-1].endswith(":")
    if not are_odd:
        is_title = len(row) == len(notes) == 1 and notes[0][0].count(" ") > 2
        names_all = len(names) == sum(column.is_typed for column in columns) > 0
        return after_gap and (is_title or (names_all and filled >= typical_fill(below)))
    are_short = all(len(note) < len(row) for note in notes)
    is_set_apart = filled > 1 and (after_gap or are_short or are_marked)
    return (bool(names) or is_set_apart) and is_header(row, below)


def _standing_out(row: Row, columns: list[Column]) -> list[str]:
    """The cells that stand out from their columns as a name would."""
    years = [cell for cell in row if is_year(cell)]
    is_series = len(years) > 1 and years in (sorted(years), sorted(years, reverse=True))

    def is_heading_year(cell: str, column: Column) -> bool:
        if not (is_year(cell) and column.values):
            return False
        if is_series:
            return sum(map(is_year, column.values)) < len(column.values) / 2
        return all(len(value) != len(cell) for value in column.values)

    return [
        cell
        for cell, column in zip(row, columns, strict=False)
        if cell and (column.clashes(cell) or is_heading_year(cell, column))
    ]


def _is_numbering(row: Row, columns: list[Column]) -> bool:
    """Whether the columns are named 0, 1, 2, or by evenly rising numbers after a label."""
    if len(row) > 2 and row == [str(index) for index in range(len(row))]:
        return True
    labels = row[1:]
    if kind_of(row[0]) == NUMBER or not all(cell.isdecimal() and len(cell) < 9 for cell in labels):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(labels)}
    is_blank_corner = not row[0] and columns[0].is_full
    return len(steps) == 1 and min(steps) > 0 and (len(labels) > 3 or is_blank_corner)


def _are_two_levels(upper: Row, lower: Row, below: list[Row]) -> bool:
    if n_filled(upper) < 2 or not any(lower) or upper == lower or is_marked_as_note(upper):
        return False
    if any(upper[len(lower) :]) or not all(map(is_name, lower + upper)):
        return False
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    columns = profile(list(takewhile(any, below)) or below, len(pairs))
    names = _standing_out(lower, columns)
    if any(
        cell not in names and (column.fits(cell) or cell in column.values)
        for cell, column in zip(lower, columns, strict=False)
    ):
        return False
    labels = [index for index, (top, _) in enumerate(pairs) if top]
    # Where a group's name reaches over a further column, and where one name fills both rows.
    spans = {
        index
        for index, (top, name) in enumerate(pairs)
        if index > labels[0] and name and top in ("", pairs[index - 1][0])
    }
    stubs = [index for index in labels if pairs[index][1] in ("", upper[index])]
    has_repeats = len(set(filter(None, lower))) < n_filled(lower)
    if not spans and names and has_repeats and len(set(pairs)) == len(pairs) > len(labels):
        return True
    if not spans:
        # A row of units or of codes, unlike a first record with words for its unknown numbers.
        typed = [cell for cell, column in zip(lower, columns, strict=False) if column.is_typed]
        is_bracketed = all(cell[0] in "([" for cell in lower if cell)
        is_varied = len(set(names)) > 1 or (
            len(names) == n_filled(lower) and (len(names) > 1 or not lower[0])
        )
        return bool(names) and (is_bracketed or is_varied) and len(names) == n_filled(typed)
    if not names:
        return bool(stubs) and all(columns[index].is_full for index in stubs)
    groups = [index for index in labels if index + 1 in spans or index in spans]
    return bool(stubs) or has_repeats or len(groups) >= max(2, len(labels) - (labels[0] == 0))


def _is_sparse_data(row: Row, columns: list[Column]) -> bool:
    return any(map(Column.fits, columns, row, strict=False))


def _is_sparse_header(row: Row, below: list[Row]) -> bool:
    """Whether a row that leaves most columns unnamed is a header all the same, and no title."""
    names_a_series = len(row) == len(below[0]) == 2 and not row[0] and bool(row[1])
    is_plural = n_filled(row) > 1 and not is_marked_as_note(row)
    return (names_a_series or is_plural) and is_header(row, below)
