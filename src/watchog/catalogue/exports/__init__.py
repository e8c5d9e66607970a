"""A catalogue in the forms that other tools take. None holds a cell."""

import logging
import os
from itertools import chain
from pathlib import Path
from typing import Literal

from watchog.catalogue.exports.datahub import write_datahub
from watchog.catalogue.exports.dbt import write_dbt
from watchog.catalogue.exports.dictionary import write_dictionary
from watchog.catalogue.exports.sql import write_sql
from watchog.catalogue.files import FILES
from watchog.catalogue.stored import ERRORS, RESULTS, STATE, UNREAD, read_catalogue
from watchog.errors import UsageError
from watchog.output import check_destination, replacing

type Target = Literal["csv", "dbt", "sql", "datahub"]

_TARGETS = {
    "csv": (write_dictionary, "dictionary.csv"),
    "dbt": (write_dbt, "sources.yml"),
    "sql": (write_sql, "comments.sql"),
    "datahub": (write_datahub, "datahub.json"),
}


def export(
    catalogue: str | os.PathLike[str],
    *,
    to: Target,
    out: str | os.PathLike[str],
    overwrite: bool = False,
) -> Path:
    """Write a scan's results for another tool, and return the path of the file.

    Parameters
    ----------
    catalogue
        A scan's folder.
    to
        `csv` for a data dictionary, `dbt` for a sources file, `sql` for PostgreSQL's column
        comments, or `datahub` for DataHub's file source.
    out
        The file to write, or a folder that exists to write it in.
    overwrite
        Replace a file that is there.
    """
    if to not in _TARGETS:
        raise UsageError(f"Cannot export to {to!r}: choose one of {', '.join(_TARGETS)}.")
    (write, name), folder, path = _TARGETS[to], Path(catalogue), Path(out)
    found = read_catalogue(folder)
    path = path / name if path.is_dir() else path
    own = (folder / x for x in (*FILES, STATE, ERRORS, UNREAD))
    check_destination(path, overwrite, chain(own, folder.glob(f"{RESULTS}/*"), folder.glob(".*")))
    with (
        replacing(path, overwrite=overwrite) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write(found, file)
    if found.failed:
        logging.getLogger("watchog").warning(
            "The scan could not read everything, so this is incomplete: see %s.", folder / ERRORS
        )
    return path
