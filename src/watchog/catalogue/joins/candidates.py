"""For each column, the few keys that are worth scoring. The work grows with the columns alone.

Keys are filed under tokens, such as a word of their table's name or one of their values, and a
column looks up its own. A token that too many keys share picks none out, and is passed over.
"""

from typing import NamedTuple

import numpy as np

from watchog.catalogue.joins.columns import Columns, ColumnStore
from watchog.catalogue.joins.disk import Index, Scratch
from watchog.catalogue.joins.sketch import EMPTY, INTEGER, TEXT
from watchog.model.arrays import Bools, Floats, Ints, ranks_of, run_starts

_MOST_KEYS = 8
_MOST_SHARING = {
    "stem": 32,
    "word": 48,
    "start": 16,
    "ending": 24,
    "far stem": 8,
    "value": 16,
    "shape": 200,
    "people": 32,
    "table": 8,
}
"""For each kind of token, how many keys may share one."""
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


class Candidates:
    def __init__(self, store: ColumnStore, scratch: Scratch) -> None:
        self._store = store
        self._indexes = {
            kind: Index(scratch, most, keep_first=kind == "stem")
            for kind, most in _MOST_SHARING.items()
        }
        for rows in store.blocks():
            self._file(Columns(store, rows[store.facts.take(rows)["key_rank"] > 0]))
        for held in store.key_hashes.windows():
            rows, hashes = _halves(held)
            columns, [keys] = Columns.among(store, rows)
            is_filed = is_distinctive(columns, keys)
            self._indexes["value"].add(rows[is_filed], hashes[is_filed])
        for index in self._indexes.values():
            index.merge()

    def of(self, block: Ints) -> tuple[Columns, Pairs]:
        """The pairs of these rows of the store, and the columns that they number."""
        own = Columns(self._store, block)
        names, rows = own.names, own.header
        is_id = names.is_id[rows]
        ids, roles = rows[is_id], rows[names.is_role[rows]]
        distinctive = rows[is_distinctive(own, rows)]
        places, hashes = own.probes_of(distinctive, 16)

        def found(wanted: dict[str, Tokens]) -> list[Ints]:
            columns, keys = [], []
            for kind, (asking, tokens) in wanted.items():
                counts, its_keys = self._indexes[kind].find(tokens)
                columns.append(np.repeat(block[asking], counts))
                keys.append(its_keys)
            return [np.concatenate(columns), np.concatenate(keys)]

        sure = {
            "value": (distinctive[places], hashes),
            "people": (roles, own.group[roles]),
            "table": (rows, own.table),
        }
        named = {
            "stem": _near(own, rows, names.stem[rows]),
            "word": _near(own, rows, names.last_words[rows]),
            "start": _near(own, rows, names.starts[rows]),
            "ending": _near(own, ids, names.ending[ids]),
            "far stem": _anywhere(ids, names.stem[ids]),
        }
        shaped = {"shape": _shapes(own, rows[is_id | (own["kind"] == INTEGER)])}
        columns, ends = Columns.among(self._store, *found(sure), *found(named), *found(shaped))
        by_value, by_name, by_shape = (ends[n] << 32 | ends[n + 1] for n in (0, 2, 4))
        others = np.concatenate([by_name, _in_range(columns, by_shape)])
        return columns, _best(columns, by_value, others)

    def _file(self, columns: Columns) -> None:
        names, keys = columns.names, columns.header
        both = columns.header, columns.table_name
        main = keys[columns["key_rank"] == 1]
        people = main[(columns.has_people | names.are_people[columns.table_name])[main]]
        filed = {
            "stem": [_near(columns, keys, names.stem[x]) for x in (*both, columns.whole_name)],
            "word": [_near(columns, keys, names.last_words[x]) for x in both],
            "start": [_near(columns, keys, names.starts[x]) for x in both],
            "ending": [_near(columns, keys, names.ending[x]) for x in both],
            "far stem": [_anywhere(keys, names.stem[x]) for x in both],
            "shape": [_shapes(columns, main)],
            "people": [(people, columns.group[people])],
            "table": [(keys, columns.table)],
        }
        for kind, lists in filed.items():
            for priority, (owners, tokens) in enumerate(lists):
                self._indexes[kind].add(columns.rows[owners], tokens, priority)


def is_distinctive(columns: Columns, rows: Ints) -> Bools:
    return np.asarray((columns["kind"][rows] == TEXT) | (columns["low"][rows] >= _SMALL_INTEGER))


def _near(columns: Columns, rows: Ints, tokens: Ints) -> Tokens:
    """Tokens that match only within a group."""
    each = np.repeat(rows, tokens.size // max(len(rows), 1))
    is_word = tokens.ravel() != 0
    return each[is_word], (columns.group[each] << 32 | tokens.ravel())[is_word]


def _anywhere(rows: Ints, tokens: Ints) -> Tokens:
    return rows[tokens != 0], tokens[tokens != 0].astype(np.int64)


def _shapes(columns: Columns, rows: Ints) -> Tokens:
    return _near(columns, rows, (columns["shape"][rows] ^ columns["prefix"][rows]) | 1)


def _halves(pairs: Ints) -> tuple[Ints, Ints]:
    """A pair is a column in the high half of a number, and a key in the low half."""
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

    trigrams, header = columns.names.trigrams, columns.header[column]
    like_key = trigrams.likeness(header, columns.header[key])
    like_table = trigrams.likeness(header, columns.table_name[key])
    likeness = np.maximum(like_key, like_table)
    reach = (np.abs(columns["high"][column]) + 1) / (np.abs(columns["high"][key]) + 1)
    promise = likeness + 0.3 * (like_table + is_sure + is_near) + 0.2 * np.minimum(reach, 1 / reach)
    order = np.argsort(4 * column - promise - 0.1 / columns["key_rank"][key], kind="stable")
    counts = np.diff(np.flatnonzero(run_starts(column)), append=len(column))
    kept = order[ranks_of(counts) < _MOST_KEYS]
    return Pairs(column[kept], key[kept], likeness[kept])
