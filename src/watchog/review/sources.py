"""Reading no more of the sources than a review can use."""

import logging
import os
from random import Random

from watchog.errors import OnError
from watchog.io import ReadOptions, Source, expand_sources, read_tables
from watchog.labels import is_label_store
from watchog.model.first_row import settle_first_rows
from watchog.table import Table

logger = logging.getLogger(__name__)


def as_list(source: Source) -> list[Source]:
    return list(source) if isinstance(source, list | tuple) else [source]


def sample_tables(
    source: Source, options: ReadOptions | None, max_columns: int, on_error: OnError
) -> list[Table]:
    """Tables until they have `max_columns` in all, from files in a fixed random order."""
    parts: list[Source] = []
    for each in as_list(source):
        if isinstance(each, str | os.PathLike):
            parts += [x for x in expand_sources([each], on_error=on_error) if not is_label_store(x)]
        else:
            parts.append(each)
    # Frames are named by their place, which must stay as given.
    if all(isinstance(part, str) for part in parts):
        parts = list(dict.fromkeys(parts))
        Random(0).shuffle(parts)
    tables: list[Table] = []
    n_columns = 0
    for table in read_tables(parts, options, on_error=on_error):
        if n_columns >= max_columns:
            logger.info(f"Reviewing a sample of {len(tables):,} tables: see --max-columns.")
            break
        tables.append(table)
        n_columns += len(table.columns)
    return settle_first_rows(tables)
