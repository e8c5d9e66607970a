"""A titled grid of text, which each report builds once and shows in a terminal or a page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal, TextIO

from rich import box
from rich.console import Console
from rich.table import Table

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


@dataclass(frozen=True)
class Grid:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    """The columns that are aligned to the right."""
    note: str = ""

    def side(self, column: int) -> Literal["left", "right"]:
        return "right" if column in self.numeric else "left"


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


def grid_html(grid: Grid) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        tags = (
            f'<{tag} style="text-align:{grid.side(index)}">{escape(cell)}</{tag}>'
            for index, cell in enumerate(cells)
        )
        return f"<tr>{''.join(tags)}</tr>\n"

    note = f"<br><small>{escape(grid.note)}</small>" if grid.note else ""
    return (
        f'<table><caption style="text-align:left">{escape(grid.title)}{note}</caption>\n'
        f"<thead>{row('th', grid.headers)}</thead>\n"
        f"<tbody>{''.join(row('td', cells) for cells in grid.rows)}</tbody></table>\n"
    )


def write_page(grids: Iterable[Grid], file: TextIO) -> None:
    file.write(_PAGE_HEAD)
    file.writelines(map(grid_html, grids))
    file.write("</html>\n")
