import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from watchog import conversion
from watchog.cli.console import Failures, Overwrite

logger = logging.getLogger(__name__)


def convert(
    sources: list[str],
    /,
    *,
    format: Annotated[conversion.Format, Parameter(name="--from")],
    out: Path,
    tables: Path | None = None,
    separator: str | None = None,
    overwrite: Overwrite = False,
) -> int:
    """Convert a published benchmark's files to the record format.

    Parameters
    ----------
    sources
        Files, folders or globs. For semtab and sotab, the ground-truth CSVs.
    format
        Whose layout the files have.
    out
        The record file to write. It is gzipped if its name ends in .gz.
    tables
        For semtab and sotab, the folder of tables. By default the ground truth's own folder.
    separator
        For doduo, what joins a column's cells. By default ';' if most columns hold one, or a space.
    """
    failures = Failures()
    count = conversion.convert(
        sources,
        out,
        format=format,
        tables=tables,
        separator=separator,
        overwrite=overwrite,
        on_error=failures,
    )
    logger.info("Wrote %s table%s to %s.", f"{count:,}", "s" * (count != 1), out)
    return failures.status
