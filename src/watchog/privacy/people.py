"""Whether a column describes people: a small network over its type, its header and its table.

A city is personal in a table of members, and not in one of warehouses. The weights are stored by
the names of types and words, so they outlive the model whose probabilities they were fitted to.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from watchog.privacy.categories import ALWAYS_PERSONAL, CATEGORIES, SOMETIMES_PERSONAL
from watchog.privacy.words import words_of
from watchog.table import Table

type Floats = NDArray[np.floating]
type Ints = NDArray[np.integer]

WEIGHTS = Path(__file__).parent / "people.safetensors"
MARKS = ("no", "arguable", "yes")
GROUPS = 2 * len(CATEGORIES)
"""A type belongs to its category, as one that is always personal or one that sometimes is."""
_NEAR = 3
"""How many columns on each side count as near."""


class Inputs(NamedTuple):
    """A row for each column."""

    own: Floats
    """The probability of each type, of each group of types, and of each group in a near column."""
    header_words: list[list[str]]
    table: Ints
    """Its table's row of `pooled` and `table_words`."""
    pooled: Floats
    """The highest probability in a table of each type and group."""
    table_words: list[list[str]]


class Opinions(NamedTuple):
    """A row for each column."""

    marks: Floats
    """The probability of each of `MARKS`."""
    categories: Ints
    """The likeliest of `CATEGORIES`, or their number for none."""


def inputs_of(tables: Sequence[Table], types: tuple[str, ...], probabilities: Floats) -> Inputs:
    """`probabilities` has a row for each column of the tables, which must all have columns."""
    widths = np.array([len(table.columns) for table in tables])
    table = np.repeat(np.arange(len(tables)), widths)
    probabilities = probabilities.astype(np.float32)
    groups = probabilities @ _membership(types)
    near = np.zeros_like(groups)
    for step in range(1, _NEAR + 1):
        is_same = (table[step:] == table[:-step])[:, None]
        np.maximum(near[step:], groups[:-step] * is_same, out=near[step:])
        np.maximum(near[:-step], groups[step:] * is_same, out=near[:-step])
    own = np.hstack([probabilities, groups, near])
    pooled = np.maximum.reduceat(own[:, :-GROUPS], np.cumsum(widths) - widths)
    headers = [each.headers or [""] * len(each.columns) for each in tables]
    table_words = [
        [f"name {word}" for word in words_of(each.name)]
        + list(dict.fromkeys(chain.from_iterable(map(_as_neighbour, its_headers))))
        for each, its_headers in zip(tables, headers, strict=True)
    ]
    return Inputs(own, list(map(words_of, chain(*headers))), table, pooled, table_words)


@lru_cache(maxsize=1 << 14)
def _as_neighbour(header: str) -> list[str]:
    return [f"beside {word}" for word in words_of(header) if word[0] == "#"]


@cache
def _membership(types: tuple[str, ...]) -> Floats:
    kinds = [(kind, x) for kind in (ALWAYS_PERSONAL, SOMETIMES_PERSONAL) for x in CATEGORIES]
    return np.array([[kind.get(name) == x for kind, x in kinds] for name in types], np.float32)


class PeopleModel:
    def __init__(self, types: Sequence[str], path: Path = WEIGHTS) -> None:
        """`types` names the probabilities that it will be given."""
        stored = safetensors.numpy.load_file(path)
        names = json.loads(stored.pop("names").tobytes())
        self._types = tuple(types)
        self._weights = {name: tensor.astype(np.float32) for name, tensor in stored.items()}
        self._word_rows = {word: row for row, word in enumerate(names["words"])}
        fitted = {name: row for row, name in enumerate(names["types"])}
        for name in ("own", "pooled"):
            by_type, rest = np.split(self._weights[name], [len(fitted)])
            # A type that came after the fit counts only through its group.
            rows = [by_type[fitted[x]] if x in fitted else 0 * by_type[0] for x in types]
            self._weights[name] = np.vstack([*rows, rest])

    @staticmethod
    def save(
        path: Path, types: Sequence[str], words: Sequence[str], weights: Mapping[str, Floats]
    ) -> None:
        names = np.frombuffer(json.dumps({"types": types, "words": words}).encode(), np.uint8)
        tensors = {name: np.ascontiguousarray(x, np.float16) for name, x in weights.items()}
        path.write_bytes(safetensors.numpy.save(tensors | {"names": names}))

    def __call__(self, tables: Sequence[Table], probabilities: Floats) -> Opinions:
        inputs, weights = inputs_of(tables, self._types, probabilities), self._weights
        context = inputs.pooled @ weights["pooled"] + self._summed(inputs.table_words)
        hidden = inputs.own @ weights["own"] + self._summed(inputs.header_words)
        hidden += context[inputs.table] + weights["hidden_bias"]
        logits = np.maximum(hidden, 0) @ weights["output"] + weights["output_bias"]
        marks, categories = np.split(logits, [len(MARKS)], axis=1)
        odds = np.exp(marks - marks.max(axis=1, keepdims=True))
        return Opinions(odds / odds.sum(axis=1, keepdims=True), categories.argmax(axis=1))

    def _summed(self, bags: list[list[str]]) -> Floats:
        rows, starts = word_rows(bags, self._word_rows)
        return np.add.reduceat(self._weights["words"][rows], starts)


def word_rows(bags: list[list[str]], vocabulary: Mapping[str, int]) -> tuple[list[int], list[int]]:
    """The rows of the known words, and where each bag starts. Each has row 0, so none is empty."""
    rows: list[int] = []
    starts = []
    for bag in bags:
        starts.append(len(rows))
        rows += [0, *filter(None, map(vocabulary.get, bag))]
    return rows, starts
