"""What `pretrain` and `train` share: where a run starts, what it records, and how it is saved."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from watchog import __version__
from watchog.io import Source, input_files
from watchog.model.features import Featuriser
from watchog.model.folder import ModelFolder, check_model_destination
from watchog.table import Table
from watchog.training.checkpoint import Checkpoint
from watchog.training.loop import this_process
from watchog.training.networks import Encoder
from watchog.training.networks.fast import EMBEDDING_SIZE, HASHED_ROWS, FastEncoder
from watchog.training.networks.storage import restore_encoder
from watchog.training.networks.transformer import TransformerEncoder
from watchog.training.networks.word_vectors import distil_words
from watchog.training.settings import LoopSettings


def check_out(
    out: Path, overwrite: bool, start: str | Path | None, *sources: Source | None
) -> None:
    """Refuse, before any work, to replace what is not a model, or what this run reads."""
    origin = [] if start in (None, "none") else [Path(start or "")]
    check_model_destination(out, overwrite, chain(origin, input_files(*sources)))


def starting_encoder(
    origin: ModelFolder | None,
    settings: LoopSettings,
    word_vectors: str = "none",
    tables: Sequence[Table] = (),
) -> Encoder:
    """A stored encoder, or else a new one, whose vocabulary draws on `tables`."""
    if origin is not None:
        return restore_encoder(origin, settings.dropout)
    if settings.encoder != "fast":
        return TransformerEncoder.pretrained(settings.encoder, settings.pooling)
    hashes, vectors = np.zeros(0, np.uint32), None
    if word_vectors != "none":
        hashes, vectors = distil_words(word_vectors, tables, EMBEDDING_SIZE)
    encoder = FastEncoder(
        Featuriser(hashes, HASHED_ROWS), settings.context_layers, settings.dropout
    )
    if vectors is not None:
        encoder.embeddings.weight[HASHED_ROWS:] = vectors
    return encoder


def run_facts(
    command: str, n_tables: int, origin: ModelFolder | None, settings: LoopSettings
) -> dict[str, Any]:
    """What a model remembers of its making. Paths are left out: models get passed around."""
    start = f"a model made by `watchog {origin.facts['command']}`" if origin else "a new encoder"
    return {
        "command": command,
        "watchog_version": __version__,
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
