"""A column's summary statistics, each of the order of 1."""

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Bools, Floats, Ints, run_starts
from watchog.model.features.characters import SPACE, SYMBOL, UPPER, Characters
from watchog.model.features.numbers import Numbers, check_digits

N_STATISTICS = 30


def signed_log(values: Floats) -> Floats:
    logs: Floats = np.copysign(np.log10(1 + np.abs(values)), values)
    return logs


def column_statistics(
    chars: Characters, numbers: Numbers, counts: Ints, keep_case: bool
) -> NDArray[np.float32]:
    """`counts` holds each column's present share, cells looked at, and distinct ones among them."""
    cells = _Groups(chars.group_of_text, chars.n_groups)
    present_share, n_cells, n_distinct = counts.T
    n_classes = SYMBOL + 1
    classes = np.bincount(
        chars.group * n_classes + chars.classes, minlength=chars.n_groups * n_classes
    ).reshape(-1, n_classes)
    shares = classes / np.maximum(classes[:, 1:].sum(axis=1, keepdims=True), 1)

    first = run_starts(numbers.text)
    text, value, decimals = numbers.text[first], numbers.value[first], numbers.decimals[first]
    numeric = _Groups(chars.group_of_text[text], chars.n_groups)
    same_column = numeric.group[1:] == numeric.group[:-1]
    steps, step = _Groups(numeric.group[1:][same_column], chars.n_groups), np.diff(value)
    per_cell = 1 / np.maximum(cells.sizes, 1)
    statistics = [
        present_share,
        np.log1p(n_cells) / 2,
        np.log1p(n_distinct) / 2,
        n_distinct / np.maximum(n_cells, 1),
        *cells.spread(np.log1p(chars.lengths) / 2),
        shares[:, 1],
        shares[:, UPPER] * keep_case,
        shares[:, UPPER] + shares[:, UPPER + 1],
        shares[:, SPACE],
        shares[:, SYMBOL],
        np.log1p(classes[:, SPACE] * per_cell),
        numeric.sizes * per_cell,
        numeric.mean(numbers.length[first] == chars.lengths[text]),
        numeric.mean(value < 0),
        numeric.mean(value == np.floor(value)),
        np.log1p(numeric.mean(decimals)),
        *numeric.spread(signed_log(value) / 3),
        steps.mean(step[same_column] > 0),
        steps.mean(step[same_column] < 0),
        steps.mean(np.abs(step[same_column]) == 1),
        *map(cells.mean, check_digits(chars)),
        np.log1p(np.bincount(chars.group_of_text[numbers.text], minlength=cells.count) * per_cell),
    ]
    return np.stack(statistics, axis=1).astype(np.float32)


class _Groups:
    """Summaries of values by group. An empty group gets 0."""

    def __init__(self, group: Ints, count: int) -> None:
        self.group, self.count = group, count
        self.sizes = np.bincount(group, minlength=count)

    def mean(self, values: Floats | Ints | Bools) -> Floats:
        return np.bincount(self.group, values, self.count) / np.maximum(self.sizes, 1)

    def spread(self, values: Floats) -> list[Floats]:
        """The mean, the root of the standard deviation, the least and the greatest."""
        mean = self.mean(values)
        extremes = np.zeros((2, self.count))
        starts = np.flatnonzero(run_starts(self.group))
        extremes[0, self.sizes > 0] = np.minimum.reduceat(values, starts)
        extremes[1, self.sizes > 0] = np.maximum.reduceat(values, starts)
        return [mean, self.mean((values - mean[self.group]) ** 2) ** 0.25, *extremes]
