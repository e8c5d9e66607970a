"""The nine augmentations of the paper's Table 1. Labels follow their columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from watchog.errors import UsageError
from watchog.table import Table, present_values

Augmentation = Callable[[Table, Random], Table]

_CELL_SHARE = 0.15
_COLUMN_SHARE = 0.25
_MOST_NEIGHBOURS = 16
_NUMBER = re.compile(r"[-+−]?[\d.,\s]*\d%?")


def drop_cell(table: Table, rng: Random) -> Table:
    return _edit_cells(table, rng, lambda tokens, column: [])


def drop_token(table: Table, rng: Random) -> Table:
    def drop(tokens: list[str], column: list[str]) -> list[str]:
        if len(tokens) > 1:
            del tokens[rng.randrange(len(tokens))]
        return tokens

    return _edit_cells(table, rng, drop)


def swap_token(table: Table, rng: Random) -> Table:
    def swap(tokens: list[str], column: list[str]) -> list[str]:
        a, b = rng.randrange(len(tokens)), rng.randrange(len(tokens))
        tokens[a], tokens[b] = tokens[b], tokens[a]
        return tokens

    return _edit_cells(table, rng, swap)


def repl_token(table: Table, rng: Random) -> Table:
    """Replace a token by one from the same column, which keeps the column's meaning."""

    def substitute(tokens: list[str], column: list[str]) -> list[str]:
        tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice(column).split() or tokens)
        return tokens

    return _edit_cells(table, rng, substitute)


def sample_row(table: Table, rng: Random) -> Table:
    """Keep, in order, from a quarter to three quarters of the rows."""
    height = _height(table)
    count = min(height, max(1, round(height * rng.uniform(0.25, 0.75))))
    return _select_rows(table, sorted(rng.sample(range(height), count)))


def shuffle_row(table: Table, rng: Random) -> Table:
    return _select_rows(table, rng.sample(range(_height(table)), _height(table)))


def drop_col(table: Table, rng: Random) -> Table:
    return _drop_columns(table, rng, lambda column: rng.random() < _COLUMN_SHARE)


def drop_num_col(table: Table, rng: Random) -> Table:
    """Drop about half of the numeric columns."""

    def is_numeric(column: list[str]) -> bool:
        values = present_values(column)
        return bool(values) and all(map(_NUMBER.fullmatch, values))

    return _drop_columns(table, rng, lambda column: is_numeric(column) and rng.random() < 0.5)


def shuffle_col(table: Table, rng: Random) -> Table:
    return table.select_columns(rng.sample(range(len(table.columns)), len(table.columns)))


AUGMENTATIONS: dict[str, Augmentation] = {
    operator.__name__: operator
    for operator in (
        *(drop_cell, drop_token, swap_token, repl_token),
        *(sample_row, shuffle_row),
        *(drop_col, drop_num_col, shuffle_col),
    )
}


def compose(names: Sequence[str]) -> Augmentation:
    """The named augmentations, one after another."""
    if unknown := [name for name in names if name not in AUGMENTATIONS]:
        raise UsageError(f"Unknown augmentation {unknown[0]}: use {', '.join(AUGMENTATIONS)}.")

    def composed(table: Table, rng: Random) -> Table:
        for name in names:
            table = AUGMENTATIONS[name](table, rng)
        return table

    return composed


def some_neighbours(table: Table, rng: Random) -> Table:
    """A run of columns, so that one wide table does not fill a batch."""
    start = rng.randrange(max(len(table.columns) - _MOST_NEIGHBOURS, 0) + 1)
    return table.select_columns(list(range(len(table.columns))[start : start + _MOST_NEIGHBOURS]))


def _edit_cells(
    table: Table, rng: Random, edit: Callable[[list[str], list[str]], list[str]]
) -> Table:
    def edited(cell: str, column: list[str]) -> str:
        if rng.random() < _CELL_SHARE and (tokens := cell.split()):
            return " ".join(edit(tokens, column))
        return cell

    columns = [[edited(cell, column) for cell in column] for column in table.columns]
    return replace(table, columns=columns)


def _height(table: Table) -> int:
    return max(map(len, table.columns), default=0)


def _select_rows(table: Table, rows: list[int]) -> Table:
    """A short column that would lose every cell keeps them all: it still has its label."""
    columns = [[cells[i] for i in rows if i < len(cells)] or cells for cells in table.columns]
    return replace(table, columns=columns, links=None)


def _drop_columns(table: Table, rng: Random, drops: Callable[[list[str]], bool]) -> Table:
    kept = [index for index, column in enumerate(table.columns) if not drops(column)]
    if table.columns and not kept:
        kept = [rng.randrange(len(table.columns))]
    return table.select_columns(kept)
