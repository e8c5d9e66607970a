"""HTML tables, with their spans expanded and their footnote marks removed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from lxml import etree

from watchog.errors import OnError, Unreadable, Unsupported, reporting
from watchog.io import limits
from watchog.io.finder import count_of, find_table
from watchog.io.input_file import InputFile
from watchog.io.options import ReadOptions
from watchog.table import Context, Table

type Element = etree._Element

_UNSEEN_TAGS = {"script", "style", "template", "noscript"}
_UNSEEN_CLASSES = {"reference", "mw-ref", "sortkey", "noprint", "sr-only", "visually-hidden"}
_BREAKING_TAGS = {"br", "hr", "p", "div", "li", "dd", "dt", "tr", "td", "th"}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FOOTNOTE_MARK = re.compile(r"\[[^\]]*\]|\(\w\)|[*†‡§]+")
_SPAN = re.compile(r"\s*\+?(\d{1,9})")
# Browsers cut spans to these (the HTML standard, "Forming a table").
_MAX_COLSPAN, _MAX_ROWSPAN = 1_000, 65_534


class Cell(NamedTuple):
    text: str = ""
    is_header: bool = False
    hrefs: tuple[str, ...] = ()


_NO_CELL = Cell()


def parse_page(html: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8")
    page = etree.fromstring(html.encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():
        # The parser drops what follows.
        raise Unreadable("it passes the limit of 255 nested elements or of 10 MB in one text")
    return etree.Element("html") if page is None else page


def table_grid(table: Element) -> list[list[Cell]]:
    """The equally long rows of a `<table>`. A spanning cell is one object in every place it covers.

    Raises `Unreadable` if the spans pass the limit.
    """
    rows = [row for row in table.xpath("tr | */tr") if not _is_unseen(row)]
    grid: list[list[Cell]] = [[] for _ in rows]
    spanned = 0
    for y, row in enumerate(rows):
        x, in_head = 0, row.getparent().tag == "thead"
        for element in row.iterchildren("td", "th"):
            if _is_unseen(element):
                continue
            while x < len(grid[y]) and grid[y][x] is not _NO_CELL:
                x += 1
            text, hrefs = visible_content(element)
            cell = Cell(text, in_head or element.tag == "th", hrefs)
            width = _span(element, "colspan", _MAX_COLSPAN) or 1
            height = _span(element, "rowspan", _MAX_ROWSPAN) or len(rows)
            for below in range(y, min(y + height, len(rows))):
                if rows[below].getparent() is not row.getparent():
                    break  # A span stops at the end of its row group.
                covered = grid[below]
                padding = max(x - len(covered), 0)
                covered += [_NO_CELL] * padding
                covered[x : x + width] = [cell] * width
                spanned += padding + width
            spanned -= 1
            limits.check(spanned, limits.SPANNED_CELLS, "cells made by spans")
            x += width
    width = max(map(len, grid), default=0)
    limits.check(width, limits.COLUMNS, "columns")
    limits.check(width * len(grid), limits.GRID_CELLS, "cells")
    return [row + [_NO_CELL] * (width - len(row)) for row in grid]


def visible_content(element: Element) -> tuple[str, tuple[str, ...]]:
    """An element's text as a reader sees it, less footnote marks, and the hrefs of its links."""
    parts = [element.text or ""]
    hrefs: list[str] = []
    pending: list[Element | str] = list(reversed(element))
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
            continue
        pending.append(node.tail or "")
        if isinstance(node.tag, str) and not _is_unseen(node):
            gap = " " if node.tag in _BREAKING_TAGS else ""
            pending += [gap, *reversed(node), node.text or "", gap]
            if node.tag == "a" and node.get("href"):
                hrefs.append(node.get("href"))
    return " ".join("".join(parts).split()), tuple(hrefs)


def read_html(file: InputFile, on_error: OnError) -> Iterator[Table]:
    """The tables of a page, but for those that only lay out other tables."""
    limits.check(file.size, limits.DOCUMENT_BYTES, "bytes in a page")
    with file.open_text() as text:
        page = parse_page(text.read())
    elements = list(filter(_holds_data, page.iter("table")))
    if not elements:
        raise Unsupported("it has no <table> with text in it")
    title = " ".join(page.findtext("head/title", "").split())
    for number, element in enumerate(elements, start=1):
        table_id = f"{file.id}#{number}" if len(elements) > 1 else file.id
        with reporting(table_id, on_error):
            caption = element.find("caption")
            caption_text = "" if caption is None else visible_content(caption)[0]
            table = _grid_table(table_id, table_grid(element), file.options)
            yield replace(table, context=Context(page_title=title, caption=caption_text))


def _grid_table(name: str, grid: list[list[Cell]], options: ReadOptions) -> Table:
    if options.header_row is not None:
        return find_table(name, ([cell.text for cell in row] for row in grid), options)
    rows = [row for row in grid if any(cell.text for cell in row)]
    records = [row for row in rows if not is_banner(row)] or rows
    n_header_rows = len(list(takewhile(is_header_row, records)))
    if n_header_rows == len(records) > 1:
        n_header_rows = 0
    if not n_header_rows and all(row[0].is_header for row in records):
        options = replace(options, header_row=0)  # Its headings run down the side.
    texts = ([cell.text for cell in row] for row in records)
    table = find_table(name, texts, options, n_header_rows=min(n_header_rows, 5))
    if n_banners := len(rows) - len(records):
        table.skipped.append(count_of(n_banners, "full-width row"))
    return table


def is_banner(row: list[Cell]) -> bool:
    """Whether one cell spans the row: a title, a section's name or a note."""
    return len(row) > 1 and row[0] is row[1] and all(c is row[0] or c is _NO_CELL for c in row)


def is_header_row(row: list[Cell]) -> bool:
    """Whether a row names columns, unlike a record with only its own heading filled in."""
    heads_columns = any(cell.is_header for cell in row[1:] or row)
    return heads_columns and all(cell.is_header for cell in row if cell.text)


def _holds_data(table: Element) -> bool:
    if table.get("role") == "presentation":
        return False
    cells = table.xpath("(tr | */tr)/*[self::td or self::th]")
    plain = [cell for cell in cells if cell.find(".//table") is None]
    is_layout = len(plain) < len(cells) and len(plain) < 6
    return not is_layout and any(visible_content(cell)[0] for cell in plain)


def _is_unseen(element: Element) -> bool:
    if element.tag in _UNSEEN_TAGS:
        return True
    if element.tag == "sup":
        links_within_page = element.find("a") is not None and element[0].get("href", "")[:1] == "#"
        if links_within_page or _FOOTNOTE_MARK.fullmatch("".join(element.itertext()).strip()):
            return True
    return bool(element.attrib) and (
        "hidden" in element.attrib
        or bool(_HIDING_STYLE.search(element.get("style", "")))
        or not _UNSEEN_CLASSES.isdisjoint(element.get("class", "").split())
    )


def _span(element: Element, attribute: str, most: int) -> int:
    match = _SPAN.match(element.get(attribute, "1"))
    return min(int(match[1]), most) if match else 1
