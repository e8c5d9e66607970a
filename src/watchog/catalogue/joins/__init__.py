"""How tables connect: the foreign keys that databases declare, and those inferred from sketches."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from watchog.catalogue.entries import Join
from watchog.catalogue.joins.candidates import Pairs, candidates
from watchog.catalogue.joins.columns import Columns
from watchog.catalogue.joins.features import Evidence
from watchog.catalogue.joins.references import (
    Reference,
    Sketched,
    answered_references,
    declared_references,
    reference,
)
from watchog.catalogue.joins.sketch import Sketch
from watchog.labels.answers import Answer
from watchog.model.arrays import Floats

__all__ = ["MODEL", "Sketch", "Sketched", "find_joins"]

MODEL = Path(__file__).with_name("model.json")
"""A network of one hidden layer over the features, which `python -m recipe.joins` fits."""

THRESHOLD = 0.5


def find_joins(tables: Sequence[Sketched], answers: Sequence[Answer] = ()) -> list[Join]:
    """The declared and confirmed joins, and for each other column its likeliest key, if any."""
    answered = answered_references(tables, answers)
    known = {x[:4]: x for x in [*answered, *declared_references(tables)]}
    references = [x for x in known.values() if x.confidence]
    settled = {(x.table, position) for x in references for position in x.positions}
    references += (
        x
        for x in _inferred(tables)
        if (x.table, *x.positions) not in settled and x[:4] not in known
    )
    references.sort(key=lambda x: (x.table, x.positions))
    return [
        Join(
            number,
            *(x.table + 1, tables[x.table].id, position, tables[x.table].sketch.headers[position]),
            *(None if x.to_table is None else x.to_table + 1, x.to_table_id, to_position, header),
            *(x.declared, x.confidence, x.by_person),
        )
        for number, x in enumerate(references, 1)
        for position, to_position, header in zip(
            x.positions, x.to_positions, x.to_headers, strict=True
        )
    ]


def _inferred(tables: Sequence[Sketched]) -> Iterator[Reference]:
    if not any(table.sketch.columns["key_rank"].any() for table in tables):
        return
    columns = Columns([x.place for x in tables], [x.sketch for x in tables])
    pairs = candidates(columns)
    confidences = _confidences(columns, pairs, _scores(columns, pairs))
    table, position, key_of = columns.table.tolist(), columns["position"].tolist(), dict[int, int]()
    sure = np.flatnonzero(confidences >= THRESHOLD)
    sure = sure[np.argsort(-confidences[sure], kind="stable")]
    found = (x[sure].tolist() for x in (pairs.column, pairs.key, confidences))
    for column, key, confidence in zip(*found, strict=True):
        # Of two keys that each refer to the other, the likelier direction stands.
        if column not in key_of and key_of.get(key) != column:
            key_of[column] = key
            ends = table[column], (position[column],), table[key], (position[key],)
            yield reference(tables, *ends)._replace(confidence=round(confidence, 4))


def _scores(columns: Columns, pairs: Pairs) -> Floats:
    """Each pair's log odds against the column referring to no key."""
    stored, scores = json.loads(MODEL.read_bytes()), []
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
