"""An evaluation as grids."""

from collections.abc import Iterator, Mapping

from watchog.grid import Grid
from watchog.training.evaluation import Scores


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
