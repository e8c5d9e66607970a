"""Writing a catalogue's files."""

from contextlib import ExitStack
from pathlib import Path

from watchog.catalogue.entries import Catalogue
from watchog.catalogue.page import page_writer
from watchog.catalogue.parquet import PARQUET_FILES, parquet_writer
from watchog.catalogue.schemas import SCHEMAS, schema_writer
from watchog.catalogue.stored import MANIFEST, manifest_writer

PAGE_FILE = "catalogue.html"
FILES = (PAGE_FILE, MANIFEST, *PARQUET_FILES)
"""What every catalogue has."""


def write_catalogue(
    folder: Path, catalogue: Catalogue, *, samples: bool, own_schemas: set[str] | None
) -> None:
    """Write every file in one pass over the tables.

    `samples` says that the entries hold cells. `own_schemas` names the files in `schemas/` that
    may be replaced or removed, or is None if no schemas are wanted.
    """
    wanted = [
        manifest_writer(folder / MANIFEST, catalogue),
        page_writer(folder / PAGE_FILE, catalogue, private=samples),
        parquet_writer(folder, catalogue.joins),
    ]
    if own_schemas is not None:
        wanted.append(schema_writer(folder / SCHEMAS, catalogue.types, own_schemas))
    with ExitStack() as stack:
        writers = list(map(stack.enter_context, wanted))
        for entry in catalogue.tables():
            for write in writers:
                write(entry)
