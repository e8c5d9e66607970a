"""Inferring joins from sketches, a block of columns at a time, so that memory stays flat."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from watchog.catalogue.joins.candidates import Candidates, Pairs
from watchog.catalogue.joins.columns import Columns, ColumnStore
from watchog.catalogue.joins.disk import Scratch
from watchog.catalogue.joins.features import Evidence, Features
from watchog.model.arrays import Floats

MODEL = Path(__file__).with_name("model.json")
"""A network of one hidden layer over the features, which `python -m recipe.joins` fits."""

THRESHOLD = 0.5
_MOST_THREADS = 4
_PAIR = np.dtype([("column", np.int32), ("key", np.int32), ("likeness", np.float32)])
_END = [("row", np.int32), ("table", np.int32), ("position", np.int32)]
_JOIN = np.dtype([("from", _END), ("to", _END), ("confidence", np.float64)])


def inferred(store: ColumnStore, scratch: Scratch) -> NDArray[np.void]:
    """For each column that has one, in order, its likeliest key."""
    model = _Model()

    def sure(columns: Columns, pairs: Pairs, features: Features) -> NDArray[np.void]:
        confidences = _confidences(columns, pairs, model.scores(features))
        kept = np.flatnonzero(confidences >= THRESHOLD)
        kept = kept[np.unique(pairs.column[kept], return_index=True)[1]]
        found = np.empty(len(kept), _JOIN)
        found["confidence"] = confidences[kept].round(4)
        for side, ends in ("from", pairs.column[kept]), ("to", pairs.key[kept]):
            found[side]["row"], found[side]["table"] = columns.rows[ends], columns.table[ends]
            found[side]["position"] = columns["position"][ends]
        return found

    joins = np.concatenate([np.zeros(0, _JOIN), *map_evidence(store, scratch, sure)])
    # Of two keys that each refer to the other, the likelier direction stands.
    column, key, confidence = joins["from"]["row"], joins["to"]["row"], joins["confidence"]
    back = column.searchsorted(key).clip(None, len(joins) - 1)
    is_mutual = (column[back] == key) & (key[back] == column)
    is_weaker = (confidence < confidence[back]) | (confidence == confidence[back]) & (column > key)
    return joins.compress(~(is_mutual & is_weaker))


def map_evidence[Result](
    store: ColumnStore, scratch: Scratch, use: Callable[[Columns, Pairs, Features], Result]
) -> Iterator[Result]:
    """What `use` makes of each block's candidates and their features. The store must be full."""
    store.finish()
    if not store.group_sizes.any():
        return
    evidence, kept, ends = Evidence(len(store)), scratch.array(_PAIR), [0]
    for columns, pairs in _in_threads(Candidates(store, scratch).of, store.blocks()):
        evidence.note(columns, pairs)
        found = columns.rows[pairs.column], columns.rows[pairs.key], pairs.likeness
        kept.append(np.rec.fromarrays(found, _PAIR))
        ends.append(len(kept))

    def weigh(span: tuple[int, int]) -> Result:
        found = kept.view(*span)
        columns, (column, key) = Columns.among(store, found["column"], found["key"])
        pairs = Pairs(column, key, found["likeness"].copy())
        return use(columns, pairs, evidence.features(columns, pairs))

    yield from _in_threads(weigh, pairwise(ends))


def _in_threads[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result]:
    """The workers have ended by now, and NumPy lets other threads run."""
    n_threads = min(os.process_cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(n_threads) as threads:
        yield from threads.map(work, tasks, buffersize=n_threads)


class _Model:
    def __init__(self) -> None:
        stored = json.loads(MODEL.read_bytes())
        self._inputs, self._output_bias = list(stored["hidden"]), stored["output_bias"]
        self._hidden = np.array(list(stored["hidden"].values()), np.float32)
        self._bias, self._output = (np.float32(stored[x]) for x in ("hidden_bias", "output"))

    def scores(self, features: Features) -> Floats:
        """Each pair's log odds against the column referring to no key."""
        # Whatever the names say, a join that would match no row is none.
        is_apart = features["none found"] | (features["beyond the key"] >= 1)
        kept = np.flatnonzero(~is_apart | (features["fit"] != 0))
        inputs = np.array([features[name][kept] for name in self._inputs], np.float32)
        hidden = inputs.T @ self._hidden
        hidden += self._bias
        scores = np.full(len(is_apart), -np.inf)
        scores[kept] = np.maximum(hidden, 0, out=hidden) @ self._output + self._output_bias
        return scores


def _confidences(columns: Columns, pairs: Pairs, scores: Floats) -> Floats:
    """A softmax over each column's keys and none.

    The editions of one table, such as two months' exports, are no rivals: only the best counts.
    """
    # Rounded, so that among equals the first wins, and not the last bit of a matrix product.
    order = np.argsort(-scores.round(3), kind="stable")
    edition = np.unique_inverse(columns.layout)[1][pairs.key] << 16 | columns["position"][pairs.key]
    rivals = np.unique(edition, return_inverse=True)[1] << 32 | pairs.column
    best = order[np.unique(rivals[order], return_index=True)[1]]
    odds = np.zeros(len(scores))
    odds[best] = np.exp(scores[best].clip(None, 50))
    return np.asarray(odds / (1 + np.bincount(pairs.column, odds)[pairs.column]))
