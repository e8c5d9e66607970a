"""The copies of labelled tables that training and validation see, with their negative pairs.

A head that only ever sees related pairs names a relation for every pair. So pairs that hold none
are made by reversing pairs, and from the columns of different tables.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from random import Random
from typing import Any, NamedTuple

from watchog.table import OTHER, Relation, Table, is_missing
from watchog.training.augment import compose, shuffle_col
from watchog.training.restyle import restyle
from watchog.training.settings import TrainSettings

_HIDDEN_CONTEXT_SHARE = 0.35
_MOST_PAIRS = 6
_MOST_UNRELATED_COLUMNS = 5


class View(NamedTuple):
    table: Table
    hidden_headers: list[str] | None = None


def training_views(
    original: Table, pool: Sequence[Table], settings: TrainSettings, rng: Random
) -> list[View]:
    """`pool` is where the columns for negative pairs come from."""
    augment, views = compose(settings.augmentations), []
    for table in _with_negatives([original], pool, settings, rng):
        if rng.random() < settings.augmented_share:
            table = augment(table, rng)
        if rng.random() < settings.restyle_share:
            table = restyle(table, rng)
        table = _with_some_context(table, rng)
        if not settings.headers or rng.random() < settings.hidden_header_share:
            views.append(View(_values_only(table, settings), table.headers))
        elif table.headers and settings.emptied_share:
            views.append(View(_emptied(table, settings.emptied_share, rng)))
        else:
            views.append(View(table))
    return views


def validation_views(tables: Sequence[Table], settings: TrainSettings) -> list[Table]:
    """The tables with their headers and without, since one calibration serves both."""
    views = _with_negatives(tables, tables, settings, Random(settings.seed))
    if settings.emptied_share:
        views = [_labelled_where(table, has_values=True) for table in views]
    hidden = [replace(table.without_headers(), name="") for table in views]
    has_headers = settings.headers and any(table.headers for table in views)
    return views + hidden if has_headers else hidden


def header_only_views(tables: Sequence[Table], settings: TrainSettings) -> list[Table]:
    """The tables with some or all of their columns emptied, and the types of those alone."""
    rng = Random(settings.seed)
    emptied = (_emptied(table, 0.3, rng) for table in tables if table.headers)
    return [
        replace(_labelled_where(x, has_values=False), relations=[], unrelated=[]) for x in emptied
    ]


def _with_some_context(table: Table, rng: Random) -> Table:
    """A source may give no name, types or comments, so a model must not lean on them."""
    absent: dict[str, Any] = {"name": "", "declared_types": None, "comments": None}
    hidden = {
        k: v
        for k, v in absent.items()
        if getattr(table, k) and rng.random() < _HIDDEN_CONTEXT_SHARE
    }
    return replace(table, **hidden) if hidden else table


def _values_only(table: Table, settings: TrainSettings) -> Table:
    table = table.without_headers()
    return _labelled_where(table, has_values=True) if settings.emptied_share else table


def _emptied(table: Table, share: float, rng: Random) -> Table:
    """About `share` of the columns lose their values, a third of them as whole tables do."""
    if rng.random() < share / 3:
        return replace(table, columns=[[] for _ in table.columns])
    return replace(
        table, columns=[[] if rng.random() < share * 2 / 3 else x for x in table.columns]
    )


def _labelled_where(table: Table, *, has_values: bool) -> Table:
    kept = {i for i, x in enumerate(table.columns) if all(map(is_missing, x)) != has_values}
    return replace(
        table,
        types={i: labels for i, labels in table.types.items() if i in kept},
        possible_types={i: labels for i, labels in table.possible_types.items() if i in kept},
    )


def _with_negatives(
    tables: Sequence[Table], pool: Sequence[Table], settings: TrainSettings, rng: Random
) -> list[Table]:
    views = []
    for table in tables:
        if table.relations and settings.negatives:
            if rng.random() < settings.stranger_share:
                table = with_unrelated_column(table, pool, rng)
            if rng.random() < settings.stranger_share:
                views.append(unrelated_columns(pool, rng))
            if rng.random() < settings.reversed_share:
                table = with_reversals(table)
            # Otherwise the head would learn that the first column is the subject.
            table = shuffle_col(table, rng)
        views.append(table)
    return views


def with_reversals(table: Table) -> Table:
    """A relation has a direction, so its reverse is a negative unless that is labelled too."""
    known = table.labels("relations")
    reversals = [Relation(b, a, OTHER) for a, b in known if (b, a) not in known]
    return replace(table, relations=table.relations + reversals, evidence=[])


def with_unrelated_column(table: Table, pool: Sequence[Table], rng: Random) -> Table:
    """Add a column from another table, unrelated to the table's own."""
    donor = rng.choice(pool)
    if donor.id == table.id or not donor.columns:
        return table
    column, width = rng.randrange(len(donor.columns)), len(table.columns)
    own = [i for i in range(width) if not _could_relate(table, i, donor, column)]
    pairs = [(i, width) for i in rng.sample(own, min(len(own), _MOST_PAIRS // 2))]
    joined = _append(table, donor, column)
    return replace(joined, unrelated=[*table.unrelated, *pairs])


def unrelated_columns(pool: Sequence[Table], rng: Random) -> Table:
    """A table in which each column comes from a different table."""
    donors = rng.sample(pool, min(len(pool), rng.randint(2, _MOST_UNRELATED_COLUMNS)))
    picks = [(donor, rng.randrange(len(donor.columns))) for donor in donors if donor.columns]
    table = replace(donors[0].select_columns([]), unrelated=[])
    for donor, column in picks:
        table = _append(table, donor, column)
    pairs = [
        (a, b)
        for a, b in combinations(range(len(picks)), 2)
        if not _could_relate(*picks[a], *picks[b])
    ]
    return replace(table, unrelated=rng.sample(pairs, min(len(pairs), _MOST_PAIRS)))


def _could_relate(first: Table, a: int, second: Table, b: int) -> bool:
    """Directors beside another table's films look just like a true pair, so teach nothing."""
    return bool(
        {r.label for r in first.relations if r.subject == a}
        & {r.label for r in second.relations if r.object == b}
        or {r.label for r in first.relations if r.object == a}
        & {r.label for r in second.relations if r.subject == b}
    )


def _append(table: Table, donor: Table, column: int) -> Table:
    # A column of another length would give itself away.
    height = max(map(len, table.columns), default=len(donor.columns[column]))
    cells = (donor.columns[column] * (height // max(len(donor.columns[column]), 1) + 1))[:height]
    header = "" if donor.headers is None else donor.headers[column]
    headers = None if table.headers is None else [*table.headers, header]
    return replace(
        table,
        columns=[*table.columns, cells],
        headers=headers,
        links=None,
        declared_types=None,
        comments=None,
    )
