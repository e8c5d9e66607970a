"""The data tables of an article in HTML, with their links and the text around them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from watchog.errors import OnError, reporting
from watchog.io.finder.header import is_header, merge_levels
from watchog.io.formats.html import (
    Cell,
    Element,
    is_banner,
    is_header_row,
    table_grid,
    visible_content,
)
from watchog.table import Context, Table
from watchog.wiki.titles import Site, title_in_url

_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_NOT_DATA = re.compile(r"box|sidebar|toc|metadata|mbox|layout|multicol|col-begin|toccolours")
_ARTICLE_HREF = re.compile(
    r"(?:\./|(?:(?:https?:)?//([a-z-]+)\.(?:m\.)?wikipedia\.org)?/wiki/)([^#?]+)"
)


def page_tables(
    page: Element, title: str, site: Site, source: str, on_error: OnError
) -> Iterator[Table]:
    """The page's wikitables in their order, then its other tables that have a header row."""
    placed = sorted(_tables_in_context(page, title), key=lambda pair: not _is_wikitable(pair[0]))
    for number, (element, context) in enumerate(placed):
        with reporting(f"table {number} of {title} in {source}", on_error):
            _name_lone_icons(element, site)
            grid = table_grid(element)
            table = _grid_table(site.table_id(title, number), grid, context, site)
            if _is_wikitable(element) or (table.headers and len(table.columns) > 1):
                yield table


def _tables_in_context(page: Element, title: str) -> Iterator[tuple[Element, Context]]:
    context = Context(page_title=title)
    headings: dict[str, str] = {}
    for element in page.iter("p", "table", *_HEADINGS):
        if element.tag == "table":
            if _is_wikitable(element) or _may_hold_data(element):
                caption = element.find("caption")
                yield element, replace(context, caption="" if caption is None else _text(caption))
        elif element.tag != "p":
            headings = {tag: text for tag, text in headings.items() if tag < element.tag}
            headings[element.tag] = _text(element).removesuffix("[edit]").strip()
            section_title = " -- ".join(headings.values())
            context = replace(context, section_title=section_title, section_text="")
        elif not (context.section_text if headings else context.page_intro):
            # Each is the first paragraph that has text, outside any table.
            text = "" if _is_in_table(element) else _text(element)
            context = replace(context, **{"section_text" if headings else "page_intro": text})


def _text(element: Element) -> str:
    return visible_content(element)[0]


def _is_in_table(element: Element) -> bool:
    return next(element.iterancestors("table"), None) is not None


def _is_wikitable(table: Element) -> bool:
    return "wikitable" in table.get("class", "").split()


def _may_hold_data(table: Element) -> bool:
    """Infoboxes, navigation boxes and tables that lay out other tables do not."""
    classes = " ".join(each.get("class", "") for each in [table, *table.iterancestors("table")])
    return not _NOT_DATA.search(classes) and table.find(".//table") is None


def _name_lone_icons(table: Element, site: Site) -> None:
    """A flag beside a name is not what the cell is about. A flag alone stands for its country."""
    has_text: dict[Element, bool] = {}
    for link in table.xpath(".//a[@href][not(normalize-space())]"):
        cell = next(link.iterancestors("td", "th"), table)
        if cell not in has_text:
            has_text[cell] = bool(_text(cell))
        if (target := _target(link.get("href"), site)) and not has_text[cell]:
            link.text = f"{target} "
        else:
            del link.attrib["href"]


def _grid_table(table_id: str, grid: list[list[Cell]], context: Context, site: Site) -> Table:
    rows = [row for row in grid if any(cell.text for cell in row)]
    if rows and is_banner(rows[0]) and not context.caption:
        context = replace(context, caption=rows[0][0].text)
    rows = [row for row in rows if not is_banner(row)] or rows
    head = list(takewhile(is_header_row, rows))
    if rows and not head and _is_unmarked_header(rows[0], rows[1:50]):
        head = rows[:1]
    if len(head) == len(rows):
        head = head[:1]
    levels = [[cell.text for cell in row] for row in head]
    body = [row for row in rows[len(head) :] if [cell.text for cell in row] not in levels]
    kept = [x for x in range(len(rows[0]) if rows else 0) if _adds_something(body or head, x)]
    names = merge_levels([[level[x] for x in kept] for level in levels]) if levels else None
    return Table(
        id=table_id,
        columns=[[row[x].text for row in body] for x in kept],
        headers=names,
        links=[[_targets(row[x], site) for row in body] for x in kept],
        context=context,
    )


def _is_unmarked_header(row: list[Cell], below: list[list[Cell]]) -> bool:
    """Editors often set a header in bold, in ordinary cells."""
    if 2 * sum(cell.is_header for cell in row) > len(row):
        return True
    if len(row) < 2 or not below or any(cell.hrefs or not cell.text for cell in row):
        return False
    return is_header([cell.text for cell in row], [[cell.text for cell in each] for each in below])


def _adds_something(rows: list[list[Cell]], x: int) -> bool:
    """Unlike a column of pictures, colours or footnotes, or one that only spans reach."""
    return any(row[x].text and (x == 0 or row[x] is not row[x - 1]) for row in rows)


def _targets(cell: Cell, site: Site) -> list[str]:
    if not cell.hrefs:
        return []
    return list(dict.fromkeys(title for href in cell.hrefs if (title := _target(href, site))))


def _target(href: str, site: Site) -> str:
    match = _ARTICLE_HREF.match(href)
    if not match or match[1] not in (None, site.language) or "redlink=1" in href:
        return ""
    title = title_in_url(match[2])
    return title if site.is_article(title) else ""
