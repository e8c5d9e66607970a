"""For each column, the few keys that are worth scoring. The work grows with the columns alone.

Keys are filed under tokens, such as a word of their table's name or one of their values, and a
column looks up its own. A token that too many keys share picks none out, and is passed over.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from watchog.catalogue.joins.columns import Columns
from watchog.catalogue.joins.names import shares
from watchog.catalogue.joins.sketch import EMPTY, INTEGER, TEXT
from watchog.model.arrays import Bools, Floats, Ints, ranks_of, run_starts

_MOST_KEYS = 8
_COLUMNS_AT_ONCE = 4096
_SMALL_INTEGER = 1000
"""Ids below this all contain each other, so sharing them says nothing."""

type Tokens = tuple[Ints, Ints]
"""Columns, and a token of each."""


class Pairs(NamedTuple):
    """In the order of `column`."""

    column: Ints
    key: Ints
    likeness: Floats
    """From 0 to 1: how nearly the column's header names the key or its table."""


def candidates(columns: Columns) -> Pairs:
    keys, is_main = columns.keys, columns["key_rank"] == 1
    names, main_keys = columns.names, np.flatnonzero(is_main)
    has_people = columns.has_people | names.are_people[columns.table_name]
    is_id, is_role = names.is_id[columns.header], names.is_role[columns.header]

    def near(rows: Ints, tokens: Ints) -> Tokens:
        each = np.repeat(rows, tokens.size // max(len(rows), 1))
        is_word = tokens.ravel() != 0
        return each[is_word], (columns.group[each] << 32 | tokens.ravel())[is_word]

    def anywhere(rows: Ints, tokens: Ints) -> Tokens:
        return rows[tokens != 0], tokens[tokens != 0].astype(np.int64)

    def values(rows: Ints, most: int | None) -> Tokens:
        rows = rows[is_distinctive(columns, rows)]
        places, hashes = columns.hashes_of(rows, most)
        return rows[places], hashes

    def shapes(rows: Ints) -> Tokens:
        return near(rows, (columns["shape"][rows] ^ columns["prefix"][rows]) | 1)

    both = columns.header[keys], columns.table_name[keys]
    people = main_keys[has_people[main_keys]]
    by_stem = _Index(
        [near(keys, names.stem[x]) for x in (*both, columns.whole_name[keys])], 32, keep_first=True
    )
    by_word = _Index([near(keys, names.last_words[x]) for x in both], 48)
    by_start = _Index([near(keys, names.starts[x]) for x in both], 16)
    by_ending = _Index([near(keys, names.ending[x]) for x in both], 24)
    by_far_stem = _Index([anywhere(keys, names.stem[x]) for x in both], 8)
    by_value = _Index([values(keys, None)], 16)
    by_shape = _Index([shapes(main_keys)], 200)
    by_people = _Index([(people, columns.group[people])], 32)
    by_table = _Index([(keys, columns.table[keys])], 8)

    def found() -> Iterator[Pairs]:
        for start in range(0, len(columns), _COLUMNS_AT_ONCE):
            rows = np.arange(start, min(start + _COLUMNS_AT_ONCE, len(columns)))
            header, ids, roles = columns.header[rows], rows[is_id[rows]], rows[is_role[rows]]
            may_be_id = rows[is_id[rows] | (columns["kind"][rows] == INTEGER)]
            sure = [
                by_value.pairs(values(rows, 16)),
                by_people.pairs((roles, columns.group[roles])),
                by_table.pairs((rows, columns.table[rows])),
            ]
            others = [
                by_stem.pairs(near(rows, names.stem[header])),
                by_word.pairs(near(rows, names.last_words[header])),
                by_start.pairs(near(rows, names.starts[header])),
                by_ending.pairs(near(ids, names.ending[columns.header[ids]])),
                by_far_stem.pairs(anywhere(ids, names.stem[columns.header[ids]])),
                _in_range(columns, by_shape.pairs(shapes(may_be_id))),
            ]
            yield _best(columns, np.concatenate(sure), np.concatenate(others))

    return Pairs(*map(np.concatenate, zip(*found(), strict=True)))


def is_distinctive(columns: Columns, rows: Ints) -> Bools:
    return np.asarray((columns["kind"][rows] == TEXT) | (columns["low"][rows] >= _SMALL_INTEGER))


class _Index:
    def __init__(self, filed: list[Tokens], most: int, *, keep_first: bool = False) -> None:
        keys, tokens = map(np.concatenate, zip(*filed, strict=True))
        order = np.argsort(tokens, kind="stable" if keep_first else None)
        self._keys, self._tokens = keys[order], tokens[order]
        self._most, self._if_more = most, most * keep_first

    def pairs(self, wanted: Tokens) -> Ints:
        """Each as a column in the high half of a number, and a key in the low half."""
        rows, tokens = wanted
        start = self._tokens.searchsorted(tokens)
        counts = self._tokens.searchsorted(tokens, "right") - start
        counts[counts > self._most] = self._if_more
        keys = self._keys[np.repeat(start, counts) + ranks_of(counts)]
        return np.asarray(np.repeat(rows, counts) << 32 | keys)


def _halves(pairs: Ints) -> tuple[Ints, Ints]:
    return pairs >> 32, pairs & 0xFFFFFFFF


def _in_range(columns: Columns, pairs: Ints) -> Ints:
    (column, key), low, high = _halves(pairs), columns["low"], columns["high"]
    is_above = high[column] > 1.2 * high[key]
    is_below = low[column] < 0.8 * low[key] - high[key] / 9
    return pairs.compress(~(is_above | is_below))


def _best(columns: Columns, sure: Ints, others: Ints) -> Pairs:
    """Of the possible pairs, each column's most promising."""
    marked = np.sort(np.concatenate([sure << 1, others << 1 | 1]))
    marked = marked[run_starts(marked >> 1)]
    (column, key), kind = _halves(marked >> 1), columns["kind"]
    is_near = columns.group[column] == columns.group[key]
    is_empty = (kind[column] == EMPTY) | (kind[key] == EMPTY)
    is_own_key = (columns["key_rank"][column] == 1) & columns["is_first"][column]
    is_possible = (
        (column != key)
        & (is_empty | (kind[column] == kind[key]))
        # Across folders, names alone are too little, and a shared key is more often a copy.
        & (is_near | ~(is_empty | is_own_key))
        # A table does not refer to another edition of itself.
        & (
            (columns.layout[column] != columns.layout[key])
            | (columns.table[column] == columns.table[key])
        )
    )
    column, key, is_sure, is_near = (
        x[is_possible] for x in (column, key, marked & 1 == 0, is_near)
    )

    trigrams = columns.names.trigrams
    header = trigrams[columns.header[column]]
    like_key = shares(header, trigrams[columns.header[key]]).mean(0)
    like_table = shares(header, trigrams[columns.table_name[key]]).mean(0)
    likeness = np.maximum(like_key, like_table)
    reach = (np.abs(columns["high"][column]) + 1) / (np.abs(columns["high"][key]) + 1)
    promise = likeness + 0.3 * (like_table + is_sure + is_near) + 0.2 * np.minimum(reach, 1 / reach)
    order = np.argsort(4 * column - promise - 0.1 / columns["key_rank"][key], kind="stable")
    counts = np.diff(np.flatnonzero(run_starts(column)), append=len(column))
    kept = order[ranks_of(counts) < _MOST_KEYS]
    return Pairs(column[kept], key[kept], likeness[kept])
