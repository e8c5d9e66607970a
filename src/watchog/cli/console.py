"""What commands share: reading options, and errors on standard error."""

import sys
from typing import Annotated

from cyclopts import Parameter

from watchog.errors import WatchogError
from watchog.read.options import ReadOptions
from watchog.report.plain import for_terminal

Reading = Annotated[ReadOptions | None, Parameter(name="*", group="Reading")]


def show_error(error: WatchogError) -> None:
    print(f"watchog: {for_terminal(str(error)).plain}", file=sys.stderr)
