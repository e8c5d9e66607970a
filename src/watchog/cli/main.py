"""The `watchog` command: its subcommands, and how errors become exit statuses."""

import io
import logging
import os
import sys

from cyclopts import App, CycloptsError, Parameter

from watchog.cli.console import show_error
from watchog.errors import UsageError, WatchogError

# Each is imported only when it runs.
COMMANDS = {
    "annotate": "watchog.cli.annotate:annotate",
    "types": "watchog.cli.types:types",
    "pretrain": "watchog.cli.learn:pretrain",
    "train": "watchog.cli.learn:train",
    "evaluate": "watchog.cli.evaluate:evaluate",
    "embed": "watchog.cli.vectors:embed",
    "similar": "watchog.cli.vectors:similar",
    "suggest-columns": "watchog.cli.vectors:suggest_columns",
    "convert": "watchog.cli.convert:convert",
    "review": "watchog.cli.review:review",
    "scan": "watchog.cli.scan:scan",
    "wiki": "watchog.cli.wiki:app",
}

app = App(
    name="watchog",
    help="Name each column's semantic type, and the relations between columns.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for name, target in COMMANDS.items():
    app.command(target, name=name)


def main(arguments: list[str] | None = None) -> int:
    """Run a command. A command returns its exit status, or nothing for 0."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("watchog").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A table can hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int | None = app(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError:
        return 2
    except WatchogError as error:
        show_error(error)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status or 0
