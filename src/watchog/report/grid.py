"""Grids in a terminal, or as a page."""

from collections.abc import Iterable
from html import escape
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table

from watchog.grid import Grid
from watchog.report.page import page_head
from watchog.report.plain import for_terminal

_PIPED_WIDTH = 200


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
    file.write(page_head("Watchog"))
    file.write('<header class="bar"><h1><span class="logo"></span>Watchog</h1></header>\n')
    file.write('<main class="stack">\n')
    file.writelines(f'<section class="card">{_table(grid)}</section>\n' for grid in grids)
    file.write("</main>\n</html>\n")


def _table(grid: Grid) -> str:
    classes = [' class="number"' * (index in grid.numeric) for index in range(len(grid.headers))]
    headers = list(map(escape, grid.headers))
    head = "".join(f"<th{x}>{header}</th>" for x, header in zip(classes, headers, strict=True))
    rows = (
        "".join(
            f'<td{x} data-label="{header}">{escape(cell)}</td>'
            for x, header, cell in zip(classes, headers, row, strict=True)
        )
        for row in grid.rows
    )
    note = f"<br><small>{escape(grid.note)}</small>" if grid.note else ""
    return (
        f'<table class="grid"><caption>{escape(grid.title)}{note}</caption>\n'
        f"<thead><tr>{head}</tr></thead>\n"
        f"<tbody>{''.join(f'<tr>{row}</tr>\n' for row in rows)}</tbody></table>"
    )
