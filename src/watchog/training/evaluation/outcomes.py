"""What a model says about each labelled column and pair."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from watchog.model.layout import in_batches
from watchog.model.scorer import Scorer
from watchog.table import Table


class Outcome(NamedTuple):
    truth: list[str]
    best: str
    confidence: float
    named: list[str]
    """The labels above the threshold."""


def collect_outcomes(scorer: Scorer, tables: Iterable[Table]) -> dict[str, list[Outcome]]:
    outcomes = defaultdict(list)
    for batch in in_batches(tables):
        encoded = scorer.encode(batch)
        for name, task in scorer.tasks.items():
            examples = [
                ([encoded.layout.row(index, column) for column in columns], labels)
                for index, table in enumerate(batch)
                for columns, labels in table.labels(name).items()
            ]
            if not examples:
                continue
            rows = np.array([rows for rows, _ in examples]).T.copy()
            if name == "types":
                confidences = scorer.types(encoded)[rows[0]]
            else:
                confidences = scorer.relations(encoded, *rows)
            names, threshold = task.names, task.calibration.threshold
            for (_, truth), row in zip(examples, confidences, strict=True):
                named = [names[i] for i in np.flatnonzero(row >= threshold)]
                outcomes[name].append(Outcome(truth, names[row.argmax()], float(row.max()), named))
    return dict(outcomes)
