"""Named groups of settings: the paper's method and its baselines are settings of one code."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from watchog.errors import UsageError
from watchog.model.folder import ModelFolder
from watchog.table import Table
from watchog.training.settings import LoopSettings, PretrainSettings, TrainSettings

ACCURATE = "accurate"
"""The one preset that is not a baseline, and so starts from the built-in encoder."""

_SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# The paper reads a column at its marker. In a sentence encoder such as MiniLM, a table's markers
# start out equal and never learn which column is theirs, so the presets read all its tokens.
_BERT = {"encoder": "google-bert/bert-base-uncased", "pooling": "mean", "batch_size": 32}
_PAPER_PRETRAINING = _BERT | {
    "epochs": 10,
    "temperature": 0.05,
    "header_weight": 0,
    "first_view": ("drop_col",),
    "second_view": ("shuffle_row",),
    "restyle_share": 0,
}
_PLAIN_TRAINING = {
    "headers": False,
    "augmented_share": 0,
    "restyle_share": 0,
    "balance": 0,
    "negatives": False,
    "second_look": False,
    "precedents": False,
    "mine_up_to": 0,
}
_PAPER_TRAINING = {
    **_BERT,
    **_PLAIN_TRAINING,
    "epochs": 30,
    "patience": 30,
    "best_epoch": "f1",
    "batch_size": 16,
    "learning_rate": 1e-3,
    "dropout": 0.1,
    "multi_label_loss": "binary",
}

PRESETS: dict[type[LoopSettings], dict[str, Mapping[str, Any]]] = {
    PretrainSettings: {
        "watchog": _PAPER_PRETRAINING,
        "starmie": _PAPER_PRETRAINING | {"header_positives": False},
    },
    TrainSettings: {
        ACCURATE: {
            "companions": ("same", "same", "frozen:start", f"frozen:{_SENTENCE_ENCODER}"),
            "transformer_rate": 1e-4,
        },
        "watchog": _PAPER_TRAINING
        | {
            "unlabelled_weight": 0.005,
            "unlabelled_ratio": 7,
            "unlabelled_threshold": 0.95,
            "unlabelled_neighbours": 0,
            "unlabelled_augmentations": ("shuffle_row",),
            "augment_first_view": True,
            "supervised_epochs": 0,
        },
        "doduo": _PAPER_TRAINING,
        "starmie": _PAPER_TRAINING,
        "sherlock": _PLAIN_TRAINING | {"context_layers": 0, "keep_order": False, "wide_tasks": ()},
        "sato": _PLAIN_TRAINING | {"context_layers": 1, "keep_order": True, "wide_tasks": ()},
    },
}

TRANSFORMER_DEFAULTS: dict[str, Any] = {"batch_size": 16, "checkpoint_seconds": 120}
_NEW_ENCODER_DEFAULTS: dict[str, Any] = {"epochs": 12, "learning_rate": 1e-3}
_MANY_COLUMNS, _EPOCHS_FOR_MANY = 20_000, 5
_LEAST = {"batch_size": 1, "patience": 1, "unlabelled_ratio": 1, "wide_rows": 1024}


def choose_settings[Settings: LoopSettings](
    kind: type[Settings], preset: str | None, given: Mapping[str, Any], origin: ModelFolder | None
) -> Settings:
    """What is given, over the preset, over the defaults for the kind of encoder.

    `origin` is the model that the run starts from, if it starts from one.
    """
    if preset is not None and preset not in PRESETS[kind]:
        raise UsageError(f"There is no preset {preset!r} here: use {', '.join(PRESETS[kind])}.")
    if unknown := sorted(given.keys() - {field.name for field in fields(kind)}):
        raise UsageError(f"There is no setting {unknown[0]!r}.")
    chosen = {**(PRESETS[kind][preset] if preset else {}), **given}
    for name, value in chosen.items():
        least = _LEAST.get(name, 0)
        if isinstance(value, int | float) and value < least:
            raise UsageError(f"The setting {name} cannot be below {least}.")
    if {"drop_col", "drop_num_col"} & set(chosen.get("unlabelled_augmentations", ())):
        raise UsageError("The two views of an unlabelled table must keep all its columns.")
    is_fast = chosen.get("encoder", "fast") == "fast"
    if origin is not None:
        start_kind = origin.encoder["kind"]
        if "encoder" in given and is_fast != (start_kind == "fast"):
            raise UsageError(f"--from names a {start_kind} encoder, which --encoder contradicts.")
        is_fast, chosen["encoder"] = start_kind == "fast", start_kind
    elif kind is TrainSettings:
        chosen = _NEW_ENCODER_DEFAULTS | chosen
    return kind(**({} if is_fast else TRANSFORMER_DEFAULTS) | chosen)


def with_epochs_for(tables: Sequence[Table], settings: TrainSettings) -> TrainSettings:
    """A trained fast encoder learns many columns as well in fewer passes, and they take long."""
    n_columns = sum(len(table.columns) for table in tables)
    is_large = settings.encoder == "fast" and n_columns > _MANY_COLUMNS
    return replace(settings, epochs=_EPOCHS_FOR_MANY) if is_large else settings
