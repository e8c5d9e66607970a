"""The evidence that a column refers to a key, as numbers of about 0 to 1.

None depends on a model's vectors or on the numbers of its types, so any model can supply the types.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchog.catalogue.joins.candidates import Pairs, is_distinctive
from watchog.catalogue.joins.columns import Columns
from watchog.catalogue.joins.sketch import EMPTY, INTEGER, N_PROBES, TEXT
from watchog.model.arrays import Bools, Ints, run_starts

type Features = dict[str, NDArray[Any]]

_MANY_NAMING = 30
_NAMED = 0.7
"""The likeness from which a header is taken to name a key."""


class Evidence:
    """`note` every column's pairs, since a key is judged by them all. Then ask for `features`."""

    def __init__(self, n_columns: int) -> None:
        self._n_naming = np.zeros(n_columns, np.uint8)
        self._names_a_table = np.zeros(n_columns, np.float32)
        """How nearly a column names another table. If a key does, it is not the original."""

    def note(self, columns: Columns, pairs: Pairs) -> None:
        kept = _are_neighbours(columns, pairs.column, pairs.key)
        column, key, likeness = pairs.column[kept], pairs.key[kept], pairs.likeness[kept]
        keys, counts = np.unique_counts(columns.rows[key[likeness > _NAMED]])
        self._n_naming[keys] = np.minimum(self._n_naming[keys] + counts, _MANY_NAMING)
        named = columns.names.trigrams.likeness(columns.header[column], columns.table_name[key])
        np.maximum.at(self._names_a_table, columns.rows[column], named)

    def features(self, columns: Columns, pairs: Pairs) -> Features:
        column, key, likeness = pairs
        best_likeness = np.zeros(len(columns), np.float32)
        np.maximum.at(best_likeness, column, likeness * _are_neighbours(columns, column, key))
        n_naming = self._n_naming[columns.rows[key]].astype(np.int64)
        found = _names(columns, column, key) | _values(columns, column, key)
        alone = _alone(columns)
        is_own = columns.table[column] == columns.table[key]
        is_far = columns.group[column] != columns.group[key]
        fits = found["fit"] * ~is_far
        place = np.cumsum(run_starts(column)) - 1
        n_rivals = np.bincount(place, fits > 0.9)[place] - (fits > 0.9)
        return found | {
            "rivals that fit": _scaled(n_rivals, 7),
            "fits alone": fits * (n_rivals == 0) * found["found"],
            "likeness": likeness,
            "likeness below the best": (best_likeness[column] - likeness).clip(0),
            "column names a table": self._names_a_table[columns.rows[column]],
            "key names a table": self._names_a_table[columns.rows[key]],
            "columns that name the key": _scaled(n_naming, _MANY_NAMING),
            "tables nearby": _scaled(columns.store.group_sizes[columns.group[column]], 200),
            "far": is_far,
            "own table": is_own,
            "parent in own table": is_own & found["column is a parent"],
            "same type": (columns["type"][column] == columns["type"][key])
            & (columns["type"][key] != 0),
            "named and fits": likeness * found["fit"],
            **{f"column {name}": values[column] for name, values in alone.items()},
            **{f"key {name}": values[key] for name, values in alone.items()},
        }


def _are_neighbours(columns: Columns, column: Ints, key: Ints) -> Bools:
    """Whether they are in two tables of one group."""
    is_near = columns.group[column] == columns.group[key]
    return np.asarray(is_near & (columns.table[column] != columns.table[key]))


def _alone(columns: Columns) -> Features:
    names, header = columns.names, columns.header
    in_table, _ = names.trigrams.shares(header, columns.table_name)
    return {
        "is first": columns["is_first"],
        "is the main key": columns["key_rank"] == 1,
        "is an identifier": columns["is_identifier"],
        "is named id": names.is_id[header],
        "ends in id": names.is_glued[header],
        "has no stem": names.stem[header] == 0,
        "names its table": in_table,
        "is its table's name": names.stem[header] == names.stem[columns.table_name],
        "is empty": columns["kind"] == EMPTY,
        "distinct": _scaled(columns["n_distinct"], 100),
    }


def _names(columns: Columns, column: Ints, key: Ints) -> Features:
    names = columns.names
    header, own_table = columns.header[column], columns.table_name[column]
    key_header, table = columns.header[key], columns.table_name[key]
    stem, last = names.stem, names.last_words[:, 0]
    has_stem, is_role = stem[header] != 0, names.is_role[header]
    same_id = names.id_word[header] == names.id_word[key_header]
    features = {
        "same header": has_stem & same_id & (stem[header] == stem[key_header]),
        "same id word": same_id & names.is_id[header],
        "table's initials": has_stem & (last[header] == names.initials[table]),
        "column is a parent": names.is_parent[header],
        "column is a role": is_role,
        "role among people": is_role & names.are_people[table],
        "role among personal columns": is_role & columns.has_people[key],
    }
    for other, rows in {"key": key_header, "table": table}.items():
        features[f"{other}'s stem"] = has_stem & (stem[header] == stem[rows])
        features[f"{other}'s last word"] = has_stem & (last[header] == last[rows])
        for unit, sets in {"words": names.words, "trigrams": names.trigrams}.items():
            ours, theirs = sets.shares(header, rows)
            features |= {f"{unit} in {other}": ours, f"{other}'s {unit}": theirs}
    # `type_id` in `loans` refers to `loan_types`.
    has_ending = has_stem & (names.ending[header] == names.ending[table])
    own_whole, whole = columns.whole_name[column], columns.whole_name[key]
    ours, theirs = names.trigrams.shares(own_whole, whole)
    return features | {
        "table's trigrams with own table": names.trigrams.covered(table, header, own_table),
        "whole table's stem": has_stem & (stem[header] == stem[whole]),
        "table's ending": has_ending,
        "own table, then ending": has_ending
        & (names.opening[own_table] == names.opening[table])
        & (names.phrase[own_table] != names.phrase[table]),
        "own table in table": ours,
        "table in own table": theirs,
    }


def _values(columns: Columns, column: Ints, key: Ints) -> Features:
    n_probes = columns["n_hashes"][column].clip(None, N_PROBES)
    n_found = columns.count_in_keys(column, key)
    kind, hashed = columns["kind"][column], columns["hashed_share"][key]
    is_known = (kind != EMPTY) & (columns["kind"][key] != EMPTY)
    are_integers, is_whole = is_known & (kind == INTEGER), hashed >= 1
    contained = n_found / n_probes.clip(1)

    low, high = columns["low"], columns["high"]
    span = high[key] - low[key] + 1
    beyond = np.maximum(high[column] - high[key], low[key] - low[column]) / span
    # The ends of a sample fall short of the table's.
    is_within = beyond <= ~is_whole * (0.1 + 3 / columns["n_distinct"][key].clip(1))
    is_alike = (columns["shape"][column] == columns["shape"][key]) & (
        columns["prefix"][column] == columns["prefix"][key]
    )
    # Of a sampled key, only the same share of a column's values can be expected in the sample.
    expected = n_probes * hashed
    by_sample = np.minimum(1, (n_found + 1) / (expected - np.sqrt(expected) + 1))
    is_plausible = (is_within & is_alike) | ((kind == TEXT) & (n_found > 0))
    # With no values on one side, nothing speaks against the join.
    fit = np.where(is_known, np.where(is_whole, contained, by_sample * is_plausible), 1)
    n_distinct = columns["n_distinct"]
    return {
        "fit": fit,
        "fits wholly": fit >= 1,
        "none found": is_known & (n_found == 0) & (expected >= 1),
        "found": _scaled(n_found, N_PROBES),
        "distinctive found": _scaled(n_found * is_distinctive(columns, column), N_PROBES),
        "key is sampled": is_known & ~is_whole,
        "text": kind == TEXT,
        "same prefix": is_alike & (columns["prefix"][key] != 0),
        "beyond the key": is_known * beyond.clip(0, 1),
        "span covered": are_integers * ((high[column] - low[column] + 1) / span).clip(0, 1),
        "same top": are_integers & (high[column] == high[key]),
        "same bottom": are_integers & (low[column] == low[key]),
        "key starts high": are_integers & (low[key] > 1),
        "key is sparse": are_integers * is_whole * (1 - n_distinct[key] / span).clip(0, 1),
        "key covered": fit * (n_distinct[column] / n_distinct[key].clip(1)).clip(0, 1),
        "more values than the key": is_known & (n_distinct[column] > n_distinct[key]),
        "column's distinct share": columns["distinct_share"][column],
        "column's filled share": columns["filled_share"][column],
        "key is unique": (columns["distinct_share"][key] * columns["filled_share"][key]) >= 1,
    }


def _scaled(counts: NDArray[Any], large: int) -> NDArray[np.float64]:
    return np.asarray(np.log1p(np.minimum(counts, large)) / np.log1p(large))
