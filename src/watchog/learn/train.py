"""`watchog train`: an annotator from labelled tables."""

from pathlib import Path
from typing import Any

from watchog.labels import read_labelled
from watchog.learn.checkpoint import Checkpoint
from watchog.learn.fine_tune import TrainingData, fine_tune
from watchog.learn.presets import ACCURATE, choose_settings
from watchog.learn.run import save_run
from watchog.learn.settings import TrainSettings
from watchog.model.annotator import Annotator
from watchog.model.folder import ModelFolder, check_destination
from watchog.read import read_tables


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
    check_destination(out, overwrite)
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
