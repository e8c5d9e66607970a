from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, get_origin, get_type_hints

from cyclopts import CoercionError, Parameter, convert

import watchog
from watchog.cli.console import NoHeaders, Overwrite, Sources
from watchog.errors import UsageError
from watchog.training.settings import LoopSettings, PretrainSettings, TrainSettings

OutFolder = Annotated[Path, Parameter(help="The model folder to write.")]
Encoder = Annotated[
    str | None, Parameter(help="'fast', or the name or folder of a BERT-like Hugging Face model.")
]
Assignments = Annotated[
    list[str] | None, Parameter(name="--set", help="Any other setting, as NAME=VALUE.")
]


def pretrain(
    tables: Sources,
    /,
    *,
    out: OutFolder,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    encoder: Encoder = None,
    preset: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
) -> None:
    """Pre-train an encoder on unlabelled tables.

    Parameters
    ----------
    start
        A model folder whose encoder to go on from. By default the encoder is new.
    preset
        watchog or starmie.
    """
    flags = {"encoder": encoder, "epochs": epochs, "seed": seed}
    settings = _settings(PretrainSettings, flags, assignments or [])
    watchog.pretrain(tables, out, start=start, preset=preset, overwrite=overwrite, **settings)


def train(
    labelled: list[str],
    /,
    *,
    out: OutFolder,
    valid: list[str] | None = None,
    unlabelled: list[str] | None = None,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    encoder: Encoder = None,
    preset: str | None = None,
    extend: bool = False,
    no_headers: NoHeaders = False,
    epochs: int | None = None,
    seed: int | None = None,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on your own labels: types, relations or both.

    Parameters
    ----------
    labelled
        Record files, or CSVs of file,column,label.
    valid
        Labelled tables to validate on. By default some of the training tables are held out.
    unlabelled
        Unlabelled tables to learn from as well.
    start
        A model folder whose encoder to start from, or 'none'. The built-in encoder by default.
    preset
        accurate, an ensemble; or the paper's watchog, doduo, starmie, sherlock, sato.
    extend
        Keep the starting model's types and relations, and add these.
    """
    flags = {"encoder": encoder, "epochs": epochs, "seed": seed}
    settings = _settings(TrainSettings, flags, assignments or [])
    if no_headers:
        settings["headers"] = False
    watchog.train(
        labelled,
        out,
        valid=valid,
        unlabelled=unlabelled,
        start=start,
        preset=preset,
        extend=extend,
        overwrite=overwrite,
        **settings,
    )


def _settings(
    kind: type[LoopSettings], flags: Mapping[str, Any], assignments: list[str]
) -> dict[str, Any]:
    settings = {name: value for name, value in flags.items() if value is not None}
    hints = get_type_hints(kind)
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        if name not in hints:
            raise UsageError(f"There is no setting {name!r}.")
        if get_origin(hints[name]) is tuple:
            settings[name] = tuple(filter(None, text.split(",")))
            continue
        try:
            settings[name] = convert(hints[name], [text])
        except CoercionError as error:
            raise UsageError(f"The setting {name} cannot be {text!r}.") from error
    return settings
