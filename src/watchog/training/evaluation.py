"""Scoring a model on labelled tables: F1, confusions and calibration. It needs no torch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from watchog.errors import WatchogError
from watchog.io import Source
from watchog.labels.files import read_labelled
from watchog.model.annotator import Annotator
from watchog.model.layout import in_batches
from watchog.model.scorer import Scorer
from watchog.table import OTHER, Table

N_BINS = 10
N_CONFUSIONS = 10


class Outcome(NamedTuple):
    truth: list[str]
    best: str
    confidence: float
    named: list[str]
    """The labels above the threshold."""


@dataclass(frozen=True)
class ClassScore:
    label: str
    support: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Confusion:
    truth: str
    predicted: str
    count: int


@dataclass(frozen=True)
class ConfidenceBin:
    count: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Scores:
    n_examples: int
    micro_f1: float
    macro_f1: float
    calibration_error: float
    classes: list[ClassScore]
    confusions: list[Confusion]
    calibration: list[ConfidenceBin]


def evaluate(
    labelled: Source,
    model: Annotator | str | Path | None = None,
    *,
    headers: bool = True,
    min_support: int = 0,
) -> dict[str, Scores]:
    """The scores for `types`, `relations` or both. The default model is the built-in one.

    With `headers=False`, the model does not see the tables' headers.
    Classes with fewer than `min_support` labelled examples are left out of the averages.
    """
    annotator = model if isinstance(model, Annotator) else Annotator.load(model)
    tables = (t if headers else t.without_headers() for t in read_labelled(labelled))
    outcomes = collect_outcomes(annotator.scorer, tables)
    if not outcomes:
        wanted = " or ".join(annotator.tasks)
        raise WatchogError(f"There is nothing to score: no table has labelled {wanted}.")
    return {
        name: score(found, annotator.tasks[name].multi_label, min_support)
        for name, found in outcomes.items()
    }


def collect_outcomes(scorer: Scorer, tables: Iterable[Table]) -> dict[str, list[Outcome]]:
    """A type that the tables never use counts as its nearest ancestor that they do."""
    tables, outcomes = list(tables), defaultdict(list)
    used = {label for table in tables for labels in table.types.values() for label in labels}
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
            confidences = task.hierarchy.merged(scorer.confidences(name, encoded, rows), used)
            names, threshold = task.names, task.calibration.threshold
            for (_, truth), row in zip(examples, confidences, strict=True):
                named = [names[i] for i in np.flatnonzero(row >= threshold)]
                outcomes[name].append(Outcome(truth, names[row.argmax()], float(row.max()), named))
    return dict(outcomes)


def score(outcomes: Sequence[Outcome], multi_label: bool, min_support: int = 0) -> Scores:
    """Score the best candidates; or, where the data has `other` examples, what the model names.

    There, abstaining is a miss, and a label that the data does not use is no false positive.
    """
    support = Counter(label for outcome in outcomes for label in set(outcome.truth))
    has_other = support.pop(OTHER, 0) > 0
    hits, predictions, confusions = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for truth, best, _, named in outcomes:
        predicted = set(named) if multi_label else {best} if named or not has_other else set()
        if has_other and OTHER in truth:
            predicted &= support.keys()
        predictions.update(predicted)
        hits.update(predicted & set(truth))
        if missed := sorted(set(truth) - predicted):
            wrong = min(predicted - set(truth), default=OTHER)
            confusions[missed[0], wrong] += missed[0] != wrong

    seen = support.keys() if has_other else support.keys() | predictions.keys()
    labels = sorted((x for x in seen if support[x] >= min_support), key=lambda x: (-support[x], x))
    classes = [
        ClassScore(
            label,
            support[label],
            precision=hits[label] / max(predictions[label], 1),
            recall=hits[label] / max(support[label], 1),
            f1=f1(hits[label], predictions[label], support[label]),
        )
        for label in labels
    ]
    totals = (sum(counter[label] for label in labels) for counter in (hits, predictions, support))
    # On an `other` example, nobody knows whether a label that the data does not use is right.
    bins = calibration_bins([o for o in outcomes if OTHER not in o.truth or o.best in support])
    return Scores(
        n_examples=len(outcomes),
        micro_f1=f1(*totals),
        macro_f1=fmean([entry.f1 for entry in classes] or [0]),
        calibration_error=calibration_error(bins),
        classes=classes,
        confusions=[Confusion(*pair, n) for pair, n in (+confusions).most_common(N_CONFUSIONS)],
        calibration=bins,
    )


def f1(hits: int, predicted: int, true: int) -> float:
    return 2 * hits / max(predicted + true, 1)


def calibration_bins(outcomes: Sequence[Outcome]) -> list[ConfidenceBin]:
    """The best candidates, in bins of equal width by their confidence."""
    bins: list[list[Outcome]] = [[] for _ in range(N_BINS)]
    for outcome in outcomes:
        bins[min(int(outcome.confidence * N_BINS), N_BINS - 1)].append(outcome)
    return [
        ConfidenceBin(
            len(members),
            fmean(outcome.confidence for outcome in members),
            fmean(outcome.best in outcome.truth for outcome in members),
        )
        for members in bins
        if members
    ]


def calibration_error(bins: Sequence[ConfidenceBin]) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy."""
    gaps = sum(entry.count * abs(entry.confidence - entry.accuracy) for entry in bins)
    return gaps / max(sum(entry.count for entry in bins), 1)
