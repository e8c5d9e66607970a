"""`watchog train`: an annotator from labelled tables."""

from pathlib import Path
from typing import Any

from watchog.io import read_tables
from watchog.labels.files import read_labelled
from watchog.model.annotator import Annotator
from watchog.model.folder import ModelFolder, check_model_destination
from watchog.training.checkpoint import Checkpoint
from watchog.training.fine_tune import TrainingData, fine_tune
from watchog.training.presets import ACCURATE, choose_settings
from watchog.training.run import save_run
from watchog.training.settings import TrainSettings


def train(
    labelled: object,
    out: str | Path,
    *,
    valid: object = None,
    unlabelled: object = None,
    start: str | Path | None = None,
    preset: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Annotator:
    """Train on labelled tables, write the model to the folder `out`, and return it.

    `start` is a model folder, or "none" for a new encoder. By default it is the built-in encoder,
    unless a baseline or another `encoder` is named. `settings` are `TrainSettings`' fields.
    """
    out = Path(out)
    check_model_destination(out, overwrite)
    wants_new = preset not in (None, ACCURATE) or settings.get("encoder", "fast") != "fast"
    origin = None if start == "none" or (start is None and wants_new) else ModelFolder.read(start)
    start_kind = origin.encoder["kind"] if origin else None
    chosen = choose_settings(TrainSettings, preset, settings, start_kind)
    data = TrainingData(
        list(read_labelled(labelled)),
        None if valid is None else list(read_labelled(valid)),
        [] if unlabelled is None else list(read_tables(unlabelled)),
    )
    every_table = [*data.labelled, *(data.validation or []), *data.unlabelled]
    checkpoint = Checkpoint.beside(out, every_table, chosen, origin)
    folder = fine_tune(data, origin, chosen, checkpoint)
    save_run(folder, out, overwrite, checkpoint)
    return Annotator(folder)
