"""What commands share: options, where results go, and errors on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

from cyclopts import Parameter

from watchog.errors import WatchogError
from watchog.output import replacing
from watchog.read.options import ReadOptions
from watchog.report.plain import for_terminal

Reading = Annotated[ReadOptions | None, Parameter(name="*", group="Reading")]
Sources = Annotated[
    list[str], Parameter(help="Files, folders, globs, database URLs, or - for standard input.")
]
Model = Annotated[Path | None, Parameter(help="A model folder. The built-in model by default.")]
NoHeaders = Annotated[bool, Parameter(help="Hide the headers' text from the model.")]
OutFile = Annotated[Path | None, Parameter(help="Write to this file, not to standard output.")]
Overwrite = Annotated[bool, Parameter(help="Replace what is at --out.")]


def show_error(error: WatchogError) -> None:
    print(f"watchog: {for_terminal(str(error)).plain}", file=sys.stderr)


class Failures:
    """An `on_error` for readers that shows each failure, and keeps the exit status."""

    status = 0

    def __call__(self, error: WatchogError) -> None:
        show_error(error)
        self.status = 1


@contextmanager
def results_file(out: Path | None, overwrite: bool) -> Iterator[TextIO]:
    if out is None:
        yield sys.stdout
        return
    with (
        replacing(out, overwrite=overwrite) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        yield file
