"""What `pretrain` and `train` share: what a run records, and how it is saved."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from watchog.model.folder import ModelFolder
from watchog.training.checkpoint import Checkpoint
from watchog.training.processes import this_process
from watchog.training.settings import LoopSettings


def run_facts(
    command: str, n_tables: int, origin: ModelFolder | None, settings: LoopSettings
) -> dict[str, Any]:
    """What a model remembers of its making. Paths are left out: models get passed around."""
    if origin is not None:
        start = f"a model made by `watchog {origin.facts['command']}`"
    else:
        start = "a new encoder"
    return {
        "command": command,
        "watchog_version": version("watchog"),
        "tables": n_tables,
        "start": start,
        "settings": {name: _without_paths(value) for name, value in asdict(settings).items()},
    }


def _without_paths(value: object) -> object:
    if isinstance(value, tuple):
        return list(map(_without_paths, value))
    return Path(value).name if isinstance(value, str) else value


def save_run(folder: ModelFolder, out: Path, overwrite: bool, checkpoint: Checkpoint) -> None:
    process = this_process()
    if process.is_main_process:
        folder.write(out, overwrite=overwrite)
        checkpoint.remove()
    process.wait_for_everyone()
