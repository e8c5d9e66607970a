"""What is made from a scan's results: a page, Parquet files, and schemas."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from watchog.catalogue.entries import Coverage, Entry
from watchog.catalogue.page import page_writer
from watchog.catalogue.parquet import PARQUET_FILES, parquet_writer
from watchog.catalogue.schemas import SCHEMAS, schema_names, schema_writer
from watchog.model.task import Label

__all__ = ["FILES", "PAGE_FILE", "SCHEMAS", "Coverage", "Entry", "schema_names", "write_catalogue"]

PAGE_FILE = "catalogue.html"
FILES = (PAGE_FILE, *PARQUET_FILES)
"""What every catalogue has."""


def write_catalogue(
    folder: Path,
    entries: Iterable[Entry],
    types: dict[str, Label],
    coverage: Coverage,
    *,
    samples: bool,
    own_schemas: set[str] | None,
) -> None:
    """Write every file in one pass over the entries.

    `samples` says that the entries hold cells. `own_schemas` names the files in `schemas/` that
    may be replaced or removed, or is None if no schemas are wanted.
    """
    with ExitStack() as stack:
        writers = [
            stack.enter_context(page_writer(folder / PAGE_FILE, types, coverage, private=samples)),
            stack.enter_context(parquet_writer(folder, types)),
        ]
        if own_schemas is not None:
            writers.append(stack.enter_context(schema_writer(folder / SCHEMAS, types, own_schemas)))
        for entry in entries:
            for write in writers:
                write(entry)
