"""Wikitext to HTML, for just the parts of a page that its tables need.

The steps are MediaWiki's own: templates and links from the inside out, then a table line by
line. HTML tags pass through, since the HTML parser mends unclosed ones as a browser does.
"""

import re
from collections import Counter
from collections.abc import Iterator

from watchog.wiki.extract.templates import PIPE, Arguments, link, render_template
from watchog.wiki.titles import Site

PARAGRAPH_SOURCE_CHARACTERS = 30_000
DEEPEST_NESTING = 20
"""Of templates and links. Deeper ones are left as text."""

TABLE_SIGNS = re.compile(rb"\{(?:\||\{(?:[Nn]at f|[Ff])(?:s|ootball squad) (?:g )?start)|&lt;table")
"""A page of an XML dump that has none of these has no table."""

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_NOT_SHOWN = (
    "ref|references|gallery|timeline|imagemap|score|graph|mapframe|includeonly|templatestyles"
)
_HIDDEN = re.compile(rf"<({_NOT_SHOWN})\b[^<>]*?(?:/>|>(?:(?!<\1\b).)*?</\1\s*>|>)", re.I | re.S)
_VERBATIM = re.compile(
    r"<(nowiki|math|chem|ce|pre|source|syntaxhighlight)\b[^<>]*(?<!/)>(.{0,5000}?)</\1\s*>",
    re.I | re.S,
)
_SQUAD = r"\{\{(?:[Nn]at f|[Ff])(?:s|ootball squad) (?:g )?"
_LANDMARK = re.compile(
    r"\n(?:(?P<level>={2,6})(?P<heading>[^\n]{1,500}?)={2,6}[ \t]*(?=\n)"
    rf"|[: \t]{{0,20}}(?P<open>\{{\||<table\b|{_SQUAD}start)"
    rf"|[ \t]*(?P<close>\|\}}(?!\}})|\{{\{{(?:s-)?end\}}\}}|{_SQUAD}end))"
    r"|</table>"
)
_NOT_A_TAG = re.compile(r"<(?!/?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?/?>)")
_QUOTES_AND_SWITCHES = re.compile(r"'{2,5}|__[A-Z]+__")
_EXTERNAL_LINK = re.compile(r"\[(?:https?:|ftp:)?//[^\s\[\]]*+ ?([^\[\]\n]*+)\]")
_INNERMOST = re.compile(
    r"(\[\[|\{\{)((?:[^\[\]{}]++|\[(?!\[)|\](?!\])|\{(?!\{)|\}(?!\}))*+)(\]\]|\}\})"
)
_STRAY_MARKUP = re.compile(r"\{\{+|\}\}+|\[\[+|\]\]+")
_BULLET = re.compile(r"\n[*#:;]+|\n-{4,}")
_ATTRIBUTE = re.compile(r"""([a-zA-Z-]{1,20}) *= *(?:"([^"<>]*)"?|'([^'<>]*)'|([^\s"'<>]++))""")
# In `| colspan=2 {{yes}}` the template would bring the `|` that ends the attributes.
_OPEN_ATTRIBUTES = re.compile(
    r"""(?:\s*(?:(?:col|row)span|style|class|v?align|width|bgcolor|scope|data-sort-value) *= *"""
    r"""(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]++))+"""
)
_KEPT_ATTRIBUTES = ("class", "colspan", "rowspan", "style")
_HEADER_CELLS = re.compile(r"!!|\|\|")


class Renderer:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._unknown: list[str] = []
        self.unknown_templates: Counter[str] = Counter()
        """The templates that were left out of tables."""

    def page(self, wikitext: str) -> str:
        """The headings, the tables, and the first paragraphs of the page and of their sections."""
        text = "\n" + _COMMENT.sub("", wikitext).replace(PIPE, "") + "\n"
        sections = list(_sections(text))
        while sections and not sections[-1][3]:
            sections.pop()
        parts = []
        for level, heading, prose, tables in sections:
            if level:
                parts.append(f"<h{level}>{self._inline(heading)}</h{level}>")
            if tables or not level:
                parts.append(f"<p>{self._first_paragraph(prose)}</p>")
            for table in tables:
                self._unknown.clear()
                parts += _table_tags(self._inline(table))
                self.unknown_templates.update(self._unknown)
        return "".join(parts)

    def _first_paragraph(self, prose: str) -> str:
        blocks = _blocks(_HIDDEN.sub("", prose[:PARAGRAPH_SOURCE_CHARACTERS]))
        # Tags are dropped here, so that an unclosed one cannot hide or swallow the table.
        texts = (re.sub(r"<[^<>]*>", "", self._inline("\n" + block)) for block in blocks)
        paragraphs = (each.strip() for text in texts for each in re.split(r"\n\s*\n", text))
        return next((text for text in paragraphs if text and text[0] != "|"), "")

    def _inline(self, source: str) -> str:
        """Everything but the markup of tables."""
        if "<" in source:
            source = _VERBATIM.sub(lambda match: _as_entities(match[2]), source)
            source = _NOT_A_TAG.sub("&lt;", _HIDDEN.sub("", source))
        source = _EXTERNAL_LINK.sub(r"\1", _QUOTES_AND_SWITCHES.sub("", source))
        for _ in range(DEEPEST_NESTING):
            source, n_rendered = _INNERMOST.subn(self._link_or_template, source)
            if not n_rendered:
                break
        return _BULLET.sub("\n ", _STRAY_MARKUP.sub("", source)).replace(PIPE, "|")

    def _link_or_template(self, match: re.Match[str]) -> str:
        opening, inside, closing = match.groups()
        name, _, rest = inside.partition("|")
        name = name.strip()
        if (opening == "[[") != (closing == "]]"):
            return inside + closing if opening == "[[" else opening + inside
        if opening == "{{":
            name = " ".join(name.replace("_", " ").split())
            html = render_template(name, Arguments(rest.split("|"), self._site.language))
            if html is None:
                self._unknown.append(name.partition(":")[0][:50].lower())
            return html or ""
        if self._site.shows_no_text(name) and name[0] != ":":
            return ""
        if "\n" in name or "\n|" in rest:  # Two stray pairs of brackets, rows apart.
            return inside
        return link(name.lstrip(":"), rest.replace("|", "&#124;").replace("!!", "&#33;!"))


def _table_tags(source: str) -> Iterator[str]:
    """The HTML of a table whose links and templates are rendered."""
    open_tags: list[list[str]] = []  # For each table that is open, its open row and cell.
    row_attributes = ""

    def close(depth: int) -> Iterator[str]:
        while len(open_tags[-1]) > depth:
            yield f"</{open_tags[-1].pop()}>"

    for line in source.split("\n"):
        line = line.strip()
        if line.startswith("{|"):
            open_tags.append(["table"])
            yield f"<table{_attributes(line)}>"
        elif not open_tags or not line.startswith(("|", "!")):
            # Between cells, this is left of a template that makes whole rows.
            if not open_tags or open_tags[-1][-1] not in ("table", "tr") or line[:1] == "<":
                yield f" {line}"
        elif line.startswith("|}"):
            yield from close(0)
            open_tags.pop()
        elif line.startswith("|-"):
            yield from close(1)
            row_attributes = _attributes(line)
        elif line.startswith("|+"):
            yield from close(1)
            open_tags[-1].append("caption")
            yield _cell("caption", line[2:])
        else:
            if "tr" not in open_tags[-1]:
                # MediaWiki makes no row of a `|-` without cells, so spans do not count it.
                yield from close(1)
                open_tags[-1].append("tr")
                yield f"<tr{row_attributes}>"
                row_attributes = ""
            tag = "td" if line[0] == "|" else "th"
            cells = line[1:].split("||") if tag == "td" else _HEADER_CELLS.split(line[1:])
            yield from close(2)
            open_tags[-1].append(tag)
            yield f"</{tag}>".join(_cell(tag, cell) for cell in cells)
    while open_tags:
        yield from close(0)
        open_tags.pop()


def _cell(tag: str, source: str) -> str:
    attributes, pipe, content = source.partition("|")
    if not pipe or "<a " in attributes:
        attributes, content = "", source
    if "=" in content and (match := _OPEN_ATTRIBUTES.match(content)):
        attributes, content = f"{attributes} {match[0]}", content[match.end() :]
    return f"<{tag}{_attributes(attributes)}>{content}"


def _attributes(source: str) -> str:
    if "span" not in source.lower() and "class" not in source and "none" not in source:
        return ""
    values = {name.lower(): "".join(value) for name, *value in _ATTRIBUTE.findall(source[:1000])}
    kept = (name for name in _KEPT_ATTRIBUTES if name in values)
    return "".join(f' {name}="{values[name].replace('"', "")}"' for name in kept)


def _sections(text: str) -> Iterator[tuple[int, str, str, list[str]]]:
    """Each section's level, heading, text up to its first table, and outermost tables."""
    level, heading, start, prose_end = 0, "", 0, None
    tables: list[str] = []
    table_start = depth = 0
    for match in _LANDMARK.finditer(text):
        if match["open"]:
            if not depth:
                table_start = match.start("open")
                prose_end = prose_end or match.start() + 1
            depth += 1
        elif match["heading"] is None:
            if depth == 1:
                ending = "</table>" if text[table_start] == "<" else "\n|}"
                tables.append(text[table_start : match.start()] + ending)
            depth = max(0, depth - 1)
        elif not depth:
            yield level, heading, text[start : prose_end or match.start()], tables
            level, heading, start = len(match["level"]), match["heading"], match.end()
            prose_end, tables = None, []
    if depth:  # MediaWiki closes what is still open at the end of the page.
        tables.append(text[table_start:] + "\n|}" * min(depth, 10))
    yield level, heading, text[start:prose_end], tables


def _blocks(prose: str) -> Iterator[str]:
    """The text between blank lines outside brackets, so that only the first need be parsed."""
    block, depth = "", 0
    for part in prose.split("\n\n"):
        block += part + "\n\n"
        depth += sum(map(part.count, "{[")) - sum(map(part.count, "]}"))
        if depth <= 0:
            yield block
            block, depth = "", 0
    yield block


def _as_entities(text: str) -> str:
    return re.sub(r"[\[\]{}|!<>'=*#:;_]", lambda match: f"&#{ord(match[0])};", text)
