"""A titled grid of text, which a report builds once and shows in a terminal, a page or a card."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal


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

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            tags = (
                f'<{tag} style="text-align:{self.side(index)}">{escape(cell)}</{tag}>'
                for index, cell in enumerate(cells)
            )
            return f"<tr>{''.join(tags)}</tr>\n"

        note = f"<br><small>{escape(self.note)}</small>" if self.note else ""
        return (
            f'<table><caption style="text-align:left">{escape(self.title)}{note}</caption>\n'
            f"<thead>{row('th', self.headers)}</thead>\n"
            f"<tbody>{''.join(row('td', cells) for cells in self.rows)}</tbody></table>\n"
        )

    def markdown(self) -> str:
        """The grid without its title. Cells stay text, whatever marks they hold."""

        def line(cells: Iterable[str]) -> str:
            return f"| {' | '.join(re.sub(r'[\\|<[`*]', r'\\\g<0>', cell) for cell in cells)} |"

        return "\n".join(map(line, [self.headers, ["---"] * len(self.headers), *self.rows]))
