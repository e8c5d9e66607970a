"""The model card: the README.md that says what a model is."""

from collections.abc import Mapping
from typing import Any

from watchog.grid import Grid
from watchog.model.task import Task

_COLUMNS = ["Task", "Labels", "Multi-label", "Threshold", "Validation examples", "Accuracy there"]


def model_card(encoder_kind: str, tasks: Mapping[str, Task], facts: Mapping[str, Any]) -> str:
    """What a model's manifest says of it, then any `notes` among its facts."""
    paragraphs = [
        "# Watchog model",
        f"A {encoder_kind} encoder, made by `watchog {facts['command']}` "
        f"(version {facts['watchog_version']}) from {facts['tables']:,} tables.\n"
        f"Starting point: {facts['start']}. `model.json` holds the labels and every setting.",
    ]
    if tasks:
        rows = [_row(name, x, facts.get("validation", {}).get(name)) for name, x in tasks.items()]
        paragraphs.append(Grid("Tasks", _COLUMNS, rows).markdown())
    if notes := facts.get("notes"):
        paragraphs.append(notes.strip())
    return "\n\n".join(paragraphs) + "\n"


def _row(name: str, task: Task, validation: Mapping[str, float] | None) -> list[str]:
    row = [name, str(len(task.labels)), "yes" if task.multi_label else "no"]
    row.append(f"{task.calibration.threshold:.2f}")
    if not validation:
        return [*row, "none, so not calibrated", ""]
    return [*row, f"{validation['examples']:,}", f"{validation['accuracy']:.1%}"]
