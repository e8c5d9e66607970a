import sys
from pathlib import Path
from typing import Literal

import watchog
from watchog.cli.console import Overwrite
from watchog.report.plain import for_terminal


def export(
    catalogue: Path,
    /,
    *,
    to: Literal["csv", "dbt", "sql", "datahub"],
    out: Path,
    overwrite: Overwrite = False,
) -> None:
    """Write a scan's results for another tool.

    Parameters
    ----------
    catalogue
        A scan's folder.
    to
        A data dictionary, dbt's sources, PostgreSQL's column comments, or DataHub's metadata.
    out
        The file to write, or a folder that exists to write it in.
    """
    path = watchog.export(catalogue, to=to, out=out, overwrite=overwrite)
    print(for_terminal(f"Wrote {path}").plain, file=sys.stderr)
