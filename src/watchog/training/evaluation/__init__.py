"""Scoring a model on labelled tables."""

from pathlib import Path

from watchog.errors import WatchogError
from watchog.labels.files import read_labelled
from watchog.model.annotator import Annotator
from watchog.training.evaluation.outcomes import collect_outcomes
from watchog.training.evaluation.scores import Scores, score

__all__ = ["Scores", "evaluate"]


def evaluate(
    labelled: object,
    model: Annotator | str | Path | None = None,
    *,
    headers: bool = True,
    min_support: int = 0,
) -> dict[str, Scores]:
    """The scores for `types`, `relations` or both. The default model is the built-in one.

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
