"""`watchog pretrain`: an encoder from unlabelled tables."""

from pathlib import Path
from typing import Any

import torch

from watchog.errors import WatchogError
from watchog.io import read_tables
from watchog.model.folder import ModelFolder, check_model_destination
from watchog.training.checkpoint import Checkpoint
from watchog.training.contrastive import Contrastive
from watchog.training.loop import fit
from watchog.training.networks.network import Network
from watchog.training.networks.storage import export
from watchog.training.presets import choose_settings
from watchog.training.run import run_facts, save_run
from watchog.training.settings import PretrainSettings
from watchog.training.start import starting_encoder


def pretrain(
    tables: object,
    out: str | Path,
    *,
    start: str | Path | None = None,
    preset: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> None:
    """Pre-train an encoder on any sources, and write it to the folder `out`.

    It starts new, or from the model folder `start`. `settings` are `PretrainSettings`' fields.
    """
    out = Path(out)
    check_model_destination(out, overwrite)
    origin = None if start in (None, "none") else ModelFolder.read(start)
    start_kind = origin.encoder["kind"] if origin else None
    chosen = choose_settings(PretrainSettings, preset, settings, start_kind)
    corpus = [table for table in read_tables(tables) if table.columns]
    if not corpus:
        raise WatchogError("There is nothing to pre-train on: the sources hold no table.")

    torch.manual_seed(chosen.seed)
    encoder = starting_encoder(origin, chosen, chosen.word_vectors, corpus)
    checkpoint = Checkpoint.beside(out, corpus, chosen, origin)
    objective = Contrastive(encoder, corpus, chosen)
    fit(objective, chosen, checkpoint)
    network = Network(encoder, {}, objective.header_words)
    folder = export(network, run_facts("pretrain", len(corpus), origin, chosen))
    save_run(folder, out, overwrite, checkpoint)
