import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from watchog.catalogue import changes
from watchog.catalogue.changes import Diff
from watchog.grid import Grid
from watchog.report.grid import print_grids


def diff(
    old: Path,
    new: Path,
    /,
    *,
    format: Literal["table", "json"] = "table",
    fail_on: Literal["new-personal", "any"] | None = None,
) -> int:
    """Compare two scans: tables and columns added or gone, and types and verdicts changed.

    Parameters
    ----------
    old
        The earlier scan's folder.
    new
        The later scan's folder.
    fail_on
        Exit with status 1 on new personal data or a table that can no longer be read, or on any
        change.
    """
    found = changes.diff(old, new)
    if format == "json":
        print(json.dumps(found.to_dict()))
    else:
        print_grids(_grids(found), sys.stdout)
        count = len(found.changes)
        gaps = " in what was read" * bool(found.still_not_read)
        print(f"{count:,} change{'s' * (count != 1)}{gaps}." if count else f"No changes{gaps}.")
    return int(fail_on is not None and found.fails(fail_on))


def _grids(found: Diff) -> Iterator[Grid]:
    read = [x for x in found.changes if x.kind != "not_read"]
    if personal := [x for x in read if x.new_personal]:
        rows = [[x.table_id, x.column, x.old, x.new, x.reason] for x in personal]
        yield _grid("New personal data", ["Table", "Column", "Was", "Now", "Why"], rows)
    for title, gaps in [
        ("Not read", [x for x in found.changes if x.kind == "not_read"]),
        ("Not read by either scan", found.still_not_read),
    ]:
        if gaps:
            yield _grid(title, ["Source", "Why"], [[x.table_id, x.reason] for x in gaps])
    if others := [x for x in read if not x.new_personal]:
        rows = [[x.kind.replace("_", " "), x.table_id, x.column, x.old, x.new] for x in others]
        yield _grid("Changes", ["Change", "Table", "Column", "Was", "Now"], rows)


def _grid(title: str, headers: list[str], rows: list[list[str | None]]) -> Grid:
    return Grid(title, headers, [[cell or "" for cell in row] for row in rows])
