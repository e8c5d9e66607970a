"""The copies of labelled tables that training and validation see."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from watchog.table import Table
from watchog.training.augment import compose, shuffle_col
from watchog.training.negatives import of_strangers, with_reversals, with_stranger
from watchog.training.restyle import restyle
from watchog.training.settings import TrainSettings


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
        if not settings.headers or rng.random() < settings.hidden_header_share:
            views.append(View(table.without_headers(), table.headers))
        else:
            views.append(View(table))
    return views


def validation_views(tables: Sequence[Table], settings: TrainSettings) -> list[Table]:
    """The tables with their headers and without, since one calibration serves both."""
    views = _with_negatives(tables, tables, settings, Random(settings.seed))
    hidden = [table.without_headers() for table in views]
    has_headers = settings.headers and any(table.headers for table in views)
    return views + hidden if has_headers else hidden


def _with_negatives(
    tables: Sequence[Table], pool: Sequence[Table], settings: TrainSettings, rng: Random
) -> list[Table]:
    views = []
    for table in tables:
        if table.relations and settings.negatives:
            if rng.random() < settings.stranger_share:
                table = with_stranger(table, pool, rng)
            if rng.random() < settings.stranger_share:
                views.append(of_strangers(pool, rng))
            if rng.random() < settings.reversed_share:
                table = with_reversals(table)
            # Otherwise the head would learn that the first column is the subject.
            table = shuffle_col(table, rng)
        views.append(table)
    return views
