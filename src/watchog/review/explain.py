"""Why a label: how far its log-odds fall when one value, or one word of a header, is taken away."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from watchog.labels.answers import Columns
from watchog.model.features import sample_cells
from watchog.table import Table
from watchog.training.adaptation.adapter import Adapter
from watchog.training.adaptation.frozen import Encoding, FrozenModel

_VALUES_TRIED = 16
_WORDS_TRIED = 6
_COLUMNS_KEPT = 10


class Reason(NamedTuple):
    kind: str
    """`header`, `value`, or `values` for all of a column's at once."""
    column: int
    text: str
    weight: float
    """In log-odds. Below 0, it speaks against the label."""


def explain(
    model: FrozenModel, adapter: Adapter, table: Table, columns: Columns, label: str
) -> list[Reason]:
    """Every word and value that was tried, the weightiest first.

    The odds are those of the label with its narrower types.
    """
    kept = _nearest_columns(table, columns)
    whole = _as_the_model_sees(table.select_columns(kept))
    places = [kept.index(column) for column in columns]
    tried = [
        (kind, column, text, variant)
        for column, place in zip(columns, places, strict=True)
        for kind, text, variant in _occlusions(whole, place)
    ]
    encoding = Encoding(model, [whole, *(variant for *_, variant in tried)])
    rows = encoding.layout.pages + 1 + np.array(places)[:, None]
    logits, broader = adapter.logits(encoding.features(rows)), adapter.task.hierarchy.broader
    counts = np.array([label in (name, *broader.get(name, ())) for name in adapter.names])
    log_odds = logsumexp(logits[:, counts], axis=1) - logsumexp(logits[:, ~counts], axis=1)
    falls = (log_odds[0] - log_odds[1:]).tolist()
    reasons = [Reason(*each[:3], fall) for each, fall in zip(tried, falls, strict=True)]
    return sorted(reasons, key=lambda reason: -reason.weight)


def _nearest_columns(table: Table, columns: Columns) -> list[int]:
    by_distance = sorted(range(len(table.columns)), key=lambda i: min(abs(i - x) for x in columns))
    return sorted(by_distance[:_COLUMNS_KEPT])


def _as_the_model_sees(table: Table) -> Table:
    """Only the sampled values. In a longer column, taking one away would change the sample."""
    samples = map(sample_cells, table.columns)
    columns = [
        cells * (n_values // max(n_distinct, 1)) for cells, (_, n_values, n_distinct) in samples
    ]
    return replace(table, columns=columns)


def _occlusions(table: Table, place: int) -> list[tuple[str, str, Table]]:
    found = []
    if table.headers:
        words = re.findall(r"[^\W_]+", table.headers[place])
        for word in list(dict.fromkeys(words))[:_WORDS_TRIED]:
            headers = list(table.headers)
            headers[place] = " ".join(other for other in words if other != word)
            found.append(("header", word, replace(table, headers=headers)))

    def with_cells(cells: list[str]) -> Table:
        return replace(table, columns=[*table.columns[:place], cells, *table.columns[place + 1 :]])

    found.append(("values", "", with_cells([])))
    for value in list(dict.fromkeys(table.columns[place]))[:_VALUES_TRIED]:
        found.append(("value", value, with_cells([x for x in table.columns[place] if x != value])))
    return found
