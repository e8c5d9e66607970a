"""A scan's results for people and tools: a page, Parquet files, and schemas."""

import shutil
from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path

from watchog.catalogue.entries import Entry
from watchog.catalogue.page import page_writer
from watchog.catalogue.parquet import PARQUET_FILES, parquet_writer
from watchog.catalogue.schemas import schema_writer
from watchog.scan.job import Job, digest
from watchog.scan.state import State

PAGE_FILE = "catalogue.html"
SCHEMAS = "schemas"


def update_catalogue(folder: Path, state: State, job: Job, errors: list[tuple[str, str]]) -> None:
    """Write it in one pass over the results, unless it is there and nothing has changed."""
    types = job.types()
    version = digest([list(map(astuple, types.values())), errors, job.samples, job.schemas])
    names = [PAGE_FILE, *PARQUET_FILES, *[SCHEMAS] * job.schemas]
    if state.fact("catalogue") != version or not all((folder / x).exists() for x in names):
        state.set_fact("catalogue", None)
        state.commit()
        with ExitStack() as stack:
            writers = [
                stack.enter_context(page_writer(folder / PAGE_FILE, types, len(errors))),
                stack.enter_context(parquet_writer(folder, types)),
            ]
            if job.schemas:
                writers.append(stack.enter_context(schema_writer(folder / SCHEMAS, types)))
            elif (folder / SCHEMAS).exists():
                shutil.rmtree(folder / SCHEMAS)
            for item, result in state.results():
                entry = Entry.of(item, result)
                for write in writers:
                    write(entry)
        state.set_fact("catalogue", version)
    state.commit()
