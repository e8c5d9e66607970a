"""`watchog embed`, `similar` and `suggest-columns`."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from watchog import vectors
from watchog.cli.console import (
    Failures,
    Model,
    NoHeaders,
    OutFile,
    Overwrite,
    Reading,
    Sources,
    other_inputs,
    results_file,
)
from watchog.errors import UsageError, at_least_one
from watchog.io import input_files
from watchog.output import check_destination
from watchog.report.grid import print_grids
from watchog.vectors.embedding import TableVectors
from watchog.vectors.index import SUFFIX
from watchog.vectors.search import Similar
from watchog.vectors.suggest import Suggestions

VectorFormat = Literal["json", "npz", "index"]
Collection = Annotated[
    list[str],
    Parameter(
        name="--in",
        consume_multiple=True,
        help="An index made by `watchog embed`, or sources of tables to index now.",
    ),
]
Top = Annotated[int, Parameter(help="How many answers to give.")]
ResultFormat = Annotated[
    Literal["table", "json"] | None,
    Parameter(help="By default JSON where --out ends in .json or .jsonl, or else a table."),
]

_NO_TABLE = "No table could be read."
_FORMAT_OF_SUFFIX: dict[str, VectorFormat] = {".npz": "npz", SUFFIX: "index"}


def embed(
    sources: Sources,
    /,
    *,
    model: Model = None,
    no_headers: NoHeaders = False,
    format: VectorFormat | None = None,
    out: OutFile = None,
    overwrite: Overwrite = False,
    reading: Reading = None,
) -> int:
    """Write a vector for each column, or an index of them to search.

    Parameters
    ----------
    format
        By default npz or index where --out ends in .npz or .index, or else JSON Lines.
    """
    failures, headers = Failures(), not no_headers
    format = format or _FORMAT_OF_SUFFIX.get(out.suffix if out else "", "json")
    _check_out(out, overwrite, sources, model)
    if out is None and format != "json":
        raise UsageError(f"--format {format} needs --out.")
    if out and format == "index":
        index = vectors.ColumnIndex.build(
            sources, model, headers=headers, options=reading, on_error=failures
        )
        index.save(out, overwrite=overwrite)
        return failures.status
    embedded = vectors.embed(sources, model, headers=headers, options=reading, on_error=failures)
    if out and format == "npz":
        vectors.write_arrays(embedded, out, overwrite=overwrite)
    else:
        _write_lines(embedded, out, overwrite)
    return failures.status


def similar(
    queries: Sources,
    /,
    *,
    collection: Collection,
    top: Top = 10,
    model: Model = None,
    no_headers: NoHeaders = False,
    format: ResultFormat = None,
    out: OutFile = None,
    overwrite: Overwrite = False,
    reading: Reading = None,
) -> int:
    """Find the nearest columns and the unionable tables in a collection."""
    failures, headers = Failures(), not no_headers
    _check_out(out, overwrite, [*queries, *collection], model)
    results = vectors.similar(
        queries, collection, model, top=top, headers=headers, options=reading, on_error=failures
    )
    _write(results, format, out, overwrite)
    return failures.status


def suggest_columns(
    queries: Sources,
    /,
    *,
    collection: Collection,
    top: Top = 10,
    model: Model = None,
    no_headers: NoHeaders = False,
    format: ResultFormat = None,
    out: OutFile = None,
    overwrite: Overwrite = False,
    reading: Reading = None,
) -> int:
    """Suggest columns to add to a table, from the tables like it in a collection."""
    failures, headers = Failures(), not no_headers
    _check_out(out, overwrite, [*queries, *collection], model)
    results = vectors.suggest_columns(
        queries, collection, model, top=top, headers=headers, options=reading, on_error=failures
    )
    _write(results, format, out, overwrite)
    return failures.status


def _check_out(out: Path | None, overwrite: bool, sources: list[str], model: Path | None) -> None:
    if out is not None:
        check_destination(out, overwrite, chain(input_files(sources), other_inputs(model)))


def _write(
    results: Iterable[Similar | Suggestions], format_: str | None, out: Path | None, overwrite: bool
) -> None:
    if format_ == "json" if format_ else out and out.suffix in (".json", ".jsonl"):
        _write_lines(results, out, overwrite)
        return
    with results_file(out, overwrite) as file:
        print_grids(
            (grid for each in at_least_one(results, _NO_TABLE) for grid in each.grids()), file
        )


def _write_lines(
    results: Iterable[TableVectors | Similar | Suggestions], out: Path | None, overwrite: bool
) -> None:
    with results_file(out, overwrite) as file:
        file.writelines(
            json.dumps(each.to_dict()) + "\n" for each in at_least_one(results, _NO_TABLE)
        )
