"""The `watchog` command: its subcommands, and how errors become exit statuses."""

import gc
import io
import logging
import os
import signal
import sys
import threading

from cyclopts import App, CycloptsError, Parameter

from watchog.cli.console import show_error
from watchog.errors import UsageError, WatchogError

# Each is imported only when it runs, so `--help` takes its summary from here.
COMMANDS = {
    "annotate": ("annotate:annotate", "Name the columns of tables, and their relations."),
    "types": ("types:types", "List the types and relations that a model knows."),
    "scan": ("scan:scan", "Annotate a data lake into a catalogue, resumably."),
    "diff": ("diff:diff", "Compare two scans, and fail when personal data appears."),
    "export": ("export:export", "Write a scan for a spreadsheet, dbt, PostgreSQL or DataHub."),
    "review": ("review:review", "Correct the model and teach it your types, on a local page."),
    "pretrain": ("training:pretrain", "Pre-train an encoder on unlabelled tables."),
    "train": ("training:train", "Train a model on your own labels."),
    "evaluate": ("evaluate:evaluate", "Score a model on labelled tables."),
    "embed": ("vectors:embed", "Write a vector for each column, or an index of them."),
    "similar": ("vectors:similar", "Find the nearest columns and the unionable tables."),
    "suggest-columns": ("vectors:suggest_columns", "Suggest columns to add to a table."),
    "convert": ("convert:convert", "Convert a published benchmark to the record format."),
    "wiki": ("wiki:app", "Build a relation corpus from Wikipedia's tables."),
}

app = App(
    name="watchog",
    help="Name each column's semantic type, and the relations between columns.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for place, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(f"watchog.cli.{target}", name=name, help=summary, sort_key=place)


def main(arguments: list[str] | None = None) -> int:
    """Run a command. A command returns its exit status, or nothing for 0."""
    # Imports and tables make many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("watchog").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A table can hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        # By default a plain `kill` unwinds nothing, which would leave drafts behind.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status: int | None = app(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError:
        return 2
    except WatchogError as error:
        show_error(error)
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        # A broken pipe means that the reader left, as `head` does.
        if not isinstance(error, BrokenPipeError):
            cause = f"{error.filename or 'Cannot write the results'}: {error.strerror or error}."
            show_error(WatchogError(cause))
        # Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status or 0
