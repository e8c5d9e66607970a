"""Grids in a terminal, or as a page."""

from collections.abc import Iterable
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table

from watchog.grid import Grid
from watchog.report.plain import for_terminal

_PIPED_WIDTH = 200

_PAGE_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Watchog</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100%; margin-bottom: 2rem }
caption { font-weight: 600; font-size: 1.1rem; padding: .4rem .6rem }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #8884; overflow-wrap: break-word }
</style>
"""


def print_grids(grids: Iterable[Grid], file: TextIO) -> None:
    console = Console(file=file, width=None if file.isatty() else _PIPED_WIDTH)
    for grid in grids:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, header in enumerate(grid.headers):
            table.add_column(header, justify=grid.side(index), overflow="fold")
        for row in grid.rows:
            table.add_row(*map(for_terminal, row))
        console.print(for_terminal(grid.title), style="bold", soft_wrap=True)
        if grid.note:
            console.print(for_terminal(grid.note), style="dim")
        console.print(table)
        console.print()


def write_page(grids: Iterable[Grid], file: TextIO) -> None:
    file.write(_PAGE_HEAD)
    file.writelines(grid.html() for grid in grids)
    file.write("</html>\n")
