"""Writing a catalogue's files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from watchog.catalogue.entries import Entry, Overview
from watchog.catalogue.page import page_writer
from watchog.catalogue.parquet import PARQUET_FILES, parquet_writer
from watchog.catalogue.schemas import SCHEMAS, schema_writer
from watchog.catalogue.stored import MANIFEST, manifest_writer

PAGE_FILE = "catalogue.html"
FILES = (PAGE_FILE, MANIFEST, *PARQUET_FILES)
"""What every catalogue has."""


@contextmanager
def catalogue_writer(
    folder: Path, overview: Overview, *, samples: bool, own_schemas: set[str] | None
) -> Iterator[Callable[[Sequence[Entry]], None]]:
    """Give it the tables, some at a time. The files appear when the block ends without failing.

    `samples` says that the entries hold cells. `own_schemas` names, by then, the files in
    `schemas/` that may be replaced or removed, or is None if no schemas are wanted.
    """
    wanted = [
        manifest_writer(folder / MANIFEST, overview),
        page_writer(folder / PAGE_FILE, overview, private=samples),
        # It ends before those two, and so does its slow part while the joins are found.
        parquet_writer(folder, overview.joins),
    ]
    if own_schemas is not None:
        wanted.append(schema_writer(folder / SCHEMAS, overview.types, own_schemas))
    with ExitStack() as stack:
        writers = list(map(stack.enter_context, wanted))

        def write(entries: Sequence[Entry]) -> None:
            for each in writers:
                for entry in entries:
                    each(entry)

        yield write
