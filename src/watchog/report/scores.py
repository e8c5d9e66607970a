"""An evaluation as grids."""

from collections.abc import Iterator, Mapping

from watchog.grid import Grid
from watchog.training.evaluation import Scores

SCORE_TERMS = {
    "Examples": "Labelled columns for types, and labelled pairs of columns for relations.",
    "Precision": "Of the times that the model gave a label, the percentage that were right.",
    "Recall": "Of the examples that have a label, the percentage that the model gave it to.",
    "F1": "The harmonic mean of precision and recall, from 0 to 100. It is high only if both are.",
    "Micro F1": "F1 over all examples together, so common labels count most.",
    "Macro F1": "The mean of each label's F1, so a rare label counts as much as a common one.",
    "Calibration error": "The mean gap between confidence and accuracy, from 0 to 1. At 0, "
    "nine in ten of the answers with a confidence of 0.9 are right.",
    "Confusions": "The commonest mistakes: the true label, and the one given in its place. "
    "other stands for none of the labels.",
    "Calibration": "The model's best candidates, grouped by confidence. In each row, the "
    "percentage that are right should be near the mean confidence.",
}


def score_grids(evaluation: Mapping[str, Scores]) -> Iterator[Grid]:
    yield Grid(
        "Scores",
        ["Task", "Examples", "Micro F1", "Macro F1", "Calibration error"],
        [
            [
                task,
                f"{scores.n_examples:,}",
                *_percent(scores.micro_f1, scores.macro_f1),
                f"{scores.calibration_error:.3f}",
            ]
            for task, scores in evaluation.items()
        ],
        numeric=[1, 2, 3, 4],
    )
    for task, scores in evaluation.items():
        yield Grid(
            f"Classes of {task}",
            ["Label", "Examples", "Precision", "Recall", "F1"],
            [
                [
                    entry.label,
                    f"{entry.support:,}",
                    *_percent(entry.precision, entry.recall, entry.f1),
                ]
                for entry in scores.classes
            ],
            numeric=[1, 2, 3, 4],
        )
        if scores.confusions:
            rows = [[each.truth, each.predicted, str(each.count)] for each in scores.confusions]
            yield Grid(
                f"Commonest confusions of {task}", ["Truth", "Predicted", "Count"], rows, [2]
            )
        yield Grid(
            f"Calibration of {task}",
            ["Examples", "Mean confidence", "Accuracy"],
            [[f"{b.count:,}", *_percent(b.confidence, b.accuracy)] for b in scores.calibration],
            numeric=[0, 1, 2],
        )


def _percent(*shares: float) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]
