"""Grids in a terminal, or as a page."""

from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table

from watchog.grid import Grid
from watchog.report.page import page_head
from watchog.report.plain import for_terminal

_PIPED_WIDTH = 200

type Cell = Callable[[str, str], str]
"""From a column's header and a cell's text, the cell's HTML."""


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


def write_page(grids: Iterable[Grid], file: TextIO, title: str, terms: Mapping[str, str]) -> None:
    """A card for each grid, then one that says what each of the `terms` means."""
    write_cards((card([grid]) for grid in grids), file, title, terms)


def write_cards(cards: Iterable[str], file: TextIO, title: str, terms: Mapping[str, str]) -> None:
    heading = f'<span class="logo"></span>Watchog <span class="muted">{escape(title)}</span>'
    file.write(page_head(f"Watchog {title}"))
    file.write(f'<header class="bar"><h1>{heading}</h1><a href="#terms">How to read this</a>')
    file.write('</header>\n<main class="stack">\n')
    file.writelines(cards)
    entries = "".join(f"<dt>{escape(x)}</dt><dd>{escape(terms[x])}</dd>\n" for x in terms)
    file.write('<section class="card" id="terms"><header><h2>How to read this</h2></header>\n')
    file.write(f'<dl class="terms">{entries}</dl></section>\n</main>\n</html>\n')


def card(grids: Iterable[Grid], classes: str = "", cell: Cell | None = None) -> str:
    tables = "".join(_table(grid, cell or (lambda _, text: escape(text))) for grid in grids)
    return f'<section class="card {classes}">{tables}</section>\n'


def _table(grid: Grid, cell: Cell) -> str:
    classes = [' class="number"' * (index in grid.numeric) for index in range(len(grid.headers))]
    columns = list(zip(classes, grid.headers, strict=True))
    head = "".join(f"<th{x}>{escape(header)}</th>" for x, header in columns)
    rows = (
        "".join(
            f'<td{x} data-label="{escape(header)}">{cell(header, text)}</td>'
            for (x, header), text in zip(columns, row, strict=True)
        )
        for row in grid.rows
    )
    note = f"<br><small>{escape(grid.note)}</small>" if grid.note else ""
    return (
        f'<table class="grid"><caption>{escape(grid.title)}{note}</caption>\n'
        f"<thead><tr>{head}</tr></thead>\n"
        f"<tbody>{''.join(f'<tr>{row}</tr>\n' for row in rows)}</tbody></table>"
    )
