"""The model card that is written beside every model."""

from watchog.model.folder import ModelFolder


def model_card(folder: ModelFolder) -> str:
    facts = folder.facts
    lines = [
        "# Watchog model",
        "",
        f"A {folder.encoder['kind']} encoder, made by `watchog {facts['command']}` "
        f"(version {facts['watchog_version']}) from {facts['tables']:,} tables.",
        f"Starting point: {facts['start']}. `model.json` holds the labels and every setting.",
    ]
    if folder.tasks:
        lines += [
            "",
            "| Task | Labels | Multi-label | Threshold | Validation examples | Accuracy there |",
            "|---|---|---|---|---|---|",
        ]
    for name, task in folder.tasks.items():
        validation = facts["validation"].get(name)
        figures = (
            f"{validation['examples']:,} | {validation['accuracy']:.1%}"
            if validation
            else "none, so not calibrated | "
        )
        lines.append(
            f"| {name} | {len(task.labels)} | {'yes' if task.multi_label else 'no'} "
            f"| {task.calibration.threshold:.2f} | {figures} |"
        )
    return "\n".join(lines) + "\n"
