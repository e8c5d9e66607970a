"""How tables connect: the foreign keys that databases declare, and those inferred from sketches."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from watchog.catalogue.entries import Join
from watchog.catalogue.joins.candidates import Pairs, candidates
from watchog.catalogue.joins.columns import Columns
from watchog.catalogue.joins.features import Evidence
from watchog.catalogue.joins.sketch import Sketch
from watchog.model.arrays import Floats

__all__ = ["MODEL", "Sketch", "Sketched", "find_joins"]

MODEL = Path(__file__).with_name("model.json")
"""A network of one hidden layer over the features, which `python -m recipe.joins` fits."""

THRESHOLD = 0.5


class Sketched(NamedTuple):
    id: str
    place: str
    """Where the table is, however its source was typed: a path or a URL, with any `#part`."""
    sketch: Sketch


class Reference(NamedTuple):
    """Columns that refer to a key. Tables are counted from 0."""

    table: int
    positions: Sequence[int]
    to_table: int | None
    to_table_id: str
    to_headers: Sequence[str | None]
    to_positions: Sequence[int | None]
    declared: bool
    confidence: float


def find_joins(tables: Sequence[Sketched], model: Path = MODEL) -> list[Join]:
    """The declared joins, and for each other column the key that it most likely refers to."""
    declared = list(_declared(tables))
    settled = {(x.table, position) for x in declared for position in x.positions}
    inferred = (x for x in _inferred(tables, model) if (x.table, *x.positions) not in settled)
    references = sorted([*declared, *inferred], key=lambda x: (x.table, *x.positions))
    return [
        Join(
            number,
            *(x.table + 1, tables[x.table].id, position, tables[x.table].sketch.headers[position]),
            *(None if x.to_table is None else x.to_table + 1, x.to_table_id, to_position, header),
            *(x.declared, x.confidence),
        )
        for number, x in enumerate(references, 1)
        for position, to_position, header in zip(
            x.positions, x.to_positions, x.to_headers, strict=True
        )
    ]


def _declared(tables: Sequence[Sketched]) -> Iterator[Reference]:
    numbers = {table.id: number for number, table in enumerate(tables)}
    for number, table in enumerate(tables):
        for positions, to_id, to_headers in table.sketch.foreign_keys:
            target = numbers.get(to_id)
            headers = [] if target is None else tables[target].sketch.headers
            places = [headers.index(x) if x in headers else None for x in to_headers]
            yield Reference(number, positions, target, to_id, to_headers, places, True, 1.0)


def _inferred(tables: Sequence[Sketched], model: Path) -> Iterable[Reference]:
    if not any(table.sketch.columns["key_rank"].any() for table in tables):
        return
    columns = Columns([x.place for x in tables], [x.sketch for x in tables])
    pairs = candidates(columns)
    confidences = _confidences(columns, pairs, _scores(columns, pairs, model))
    table, position, key_of = columns.table.tolist(), columns["position"].tolist(), dict[int, int]()
    sure = np.flatnonzero(confidences >= THRESHOLD)
    sure = sure[np.argsort(-confidences[sure], kind="stable")]
    found = (x[sure].tolist() for x in (pairs.column, pairs.key, confidences))
    for column, key, confidence in zip(*found, strict=True):
        # Of two keys that each refer to the other, the likelier direction stands.
        if column not in key_of and key_of.get(key) != column:
            key_of[column], target = key, tables[table[key]]
            yield Reference(
                *(table[column], [position[column]], table[key], target.id),
                *([target.sketch.headers[position[key]]], [position[key]]),
                *(False, round(confidence, 4)),
            )


def _scores(columns: Columns, pairs: Pairs, model: Path) -> Floats:
    """Each pair's log odds against the column referring to no key."""
    stored, scores = json.loads(model.read_bytes()), []
    hidden = np.array(list(stored["hidden"].values()), np.float32)
    bias, output = (np.array(stored[name], np.float32) for name in ("hidden_bias", "output"))
    for features in Evidence(columns, pairs):
        inputs = np.array([features[name] for name in stored["hidden"]], np.float32).T
        score = np.maximum(inputs @ hidden + bias, 0) @ output + stored["output_bias"]
        # Whatever the names say, a join that would match no row is none.
        is_apart = features["none found"] | (features["beyond the key"] >= 1)
        scores.append(np.where(is_apart & (features["fit"] == 0), -np.inf, score))
    return np.concatenate(scores, dtype=np.float64)


def _confidences(columns: Columns, pairs: Pairs, scores: Floats) -> Floats:
    """A softmax over each column's keys and none.

    The editions of one table, such as two months' exports, are no rivals: only the best counts.
    """
    order = np.argsort(-scores, kind="stable")
    edition = columns.layout[pairs.key] << 16 | columns["position"][pairs.key]
    rivals = np.unique(edition, return_inverse=True)[1] << 32 | pairs.column
    best = order[np.unique(rivals[order], return_index=True)[1]]
    odds = np.zeros(len(scores))
    odds[best] = np.exp(scores[best].clip(None, 50))
    return np.asarray(odds / (1 + np.bincount(pairs.column, odds)[pairs.column]))
