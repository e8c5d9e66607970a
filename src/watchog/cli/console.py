"""What commands share: options, where results go, and errors on standard error."""

import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TextIO

from cyclopts import Parameter

from watchog.errors import WatchogError
from watchog.io.options import ReadOptions
from watchog.output import check_destination, replacing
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


@dataclass
class Failures:
    """An `on_error` for readers that shows failures as they come, and keeps the exit status."""

    most_shown: float = math.inf
    count: int = 0

    def __call__(self, error: WatchogError) -> None:
        self.count += 1
        if self.count <= self.most_shown:
            show_error(error)

    @property
    def status(self) -> int:
        return int(self.count > 0)


def other_inputs(*paths: Path | None) -> Iterator[Path]:
    """The files of a run's model folder, label store and the like."""
    for path in filter(None, paths):
        yield from path.iterdir() if path.is_dir() else [path]


@contextmanager
def results_file(
    out: Path | None, overwrite: bool, inputs: Iterable[Path] = (), private: bool = False
) -> Iterator[TextIO]:
    """Standard output, or a file that appears whole and replaces none of `inputs`."""
    if out is None:
        yield sys.stdout
        return
    check_destination(out, overwrite, inputs)
    with (
        replacing(out, overwrite=overwrite, private=private) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        yield file
