"""Wikitext to HTML, for just the parts of a page that its tables need."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from typing import Any

import mwparserfromhell
from mwparserfromhell import nodes

from watchog.errors import OnError, Unreadable, reporting
from watchog.wiki.extract.templates import Arguments, link, render_template

PARAGRAPH_SOURCE_CHARACTERS = 30_000
MOST_UNCLOSED = 200
"""The parser retries at each `{{` or `[[` that is never closed, in quadratic time."""

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_NOT_SHOWN = (
    "ref|references|gallery|timeline|imagemap|score|graph|mapframe|includeonly|templatestyles"
)
_HIDDEN = re.compile(rf"<({_NOT_SHOWN})\b[^<>]*?(?:/>|>(?:(?!<\1\b).)*?</\1\s*>|>)", re.I | re.S)
_VERBATIM = re.compile(
    r"<(nowiki|math|chem|ce|pre|source|syntaxhighlight)\b[^<>]*(?<!/)>(.{0,5000}?)</\1\s*>",
    re.I | re.S,
)
_LANDMARK = re.compile(
    r"\n(?:(?P<level>={2,6})(?P<heading>[^\n]{1,500}?)={2,6}[ \t]*(?=\n)"
    r"|[: \t]{0,20}(?P<open>\{\||<table\b)|[ \t]*(?P<close>\|\}(?!\})|\{\{(?:s-)?end\}\}))"
    r"|(?P<html_close></table>)"
)
# HTML tags pass the wikitext parser as text, behind a stand-in for "<", and go to the HTML
# parser. It mends unclosed tags as a browser does, where the other would lose the table.
_TAG = re.compile(r"<(?=/?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?/?>)")
_STAND_IN = "\x02"
_QUOTES_AND_SWITCHES = re.compile(r"'{2,5}|__[A-Z]+__")
_ATTRIBUTE = re.compile(r"""([a-z-]+) *= *("[^"]*"|'[^']*'|[^\s"']++)""")
_ONLY_ATTRIBUTES = re.compile(rf"(?:\s*{_ATTRIBUTE.pattern})+\s*")
_DECORATION = "style|align|valign|width|height|bgcolor|scope|data-sort-value"
_KEPT = ("class", "colspan", "rowspan", "style")
# The parser knows neither captions nor a first row without `|-`, and lets a URL run over `||`.
_CAPTION = "watchog-caption"
_FOR_THE_PARSER = [
    # Attributes that only decorate would take a third of its time.
    (
        re.compile(
            rf'(?<=[|! ])(?:{_DECORATION}) ?= ?(?:"(?![^"\n]*none)[^"\n{{|]*"|[\w#%]+(?=[ |]))'
        ),
        " ",
    ),
    (re.compile(r"((?:\A|\n)[: \t]{0,20}\{\|[^\n]*)"), r"\1\n|-"),
    (re.compile(r"\n[ \t]*\|\+(?:[^|\n\[{]*\|(?!\|))?"), f"\n| class={_CAPTION} |"),
    (re.compile(r"(?<=[^\s|{])\|\|"), " ||"),
]
_STRAY_MARKUP = re.compile(r"\{\{+|\}\}+|\[\[|\]\]|\{\||\|\}")
_NOT_INLINE = re.compile(r"\s*(file|image|category)\s*:", re.IGNORECASE)


class Renderer:
    def __init__(self, on_error: OnError) -> None:
        self._on_error = on_error
        self._unknown: list[str] = []
        self.unknown_templates: Counter[str] = Counter()
        """The templates that were left out of tables."""

    def page(self, wikitext: str, name: str) -> str:
        """The headings, the tables, and the first paragraphs of the page and of their sections."""
        text = "\n" + _COMMENT.sub("", wikitext).replace(_STAND_IN, "") + "\n"
        sections = list(_sections(text))
        if not any(tables for _, _, _, tables in sections):
            return ""
        parts = []
        for level, heading, prose, tables in sections:
            if level:
                parts.append(f"<h{level}>{self._fragment(heading)}</h{level}>")
            if tables or not level:
                parts.append(f"<p>{self._first_paragraph(prose)}</p>")
            for table in tables:
                with reporting(f"a table of {name}", self._on_error):
                    parts.append(self._table(table))
        return "".join(parts)

    def _first_paragraph(self, prose: str) -> str:
        blocks = _blocks(_HIDDEN.sub("", prose[:PARAGRAPH_SOURCE_CHARACTERS]))
        # Tags are dropped here, so that an unclosed one cannot hide or swallow the table.
        texts = (re.sub(r"<[^<>]*>", "", self._fragment(block)) for block in blocks)
        paragraphs = (each.strip() for text in texts for each in re.split(r"\n\s*\n", text))
        return next((text for text in paragraphs if text and text[0] != "|"), "")

    def _table(self, source: str) -> str:
        for pattern, replacement in _FOR_THE_PARSER:
            source = pattern.sub(replacement, source)
        self._unknown.clear()
        html = self._fragment(source)
        self.unknown_templates.update(self._unknown)
        if not html.startswith("<table"):
            raise Unreadable("its markup is malformed")
        return html

    def _fragment(self, source: str) -> str:
        source = _VERBATIM.sub(lambda match: _as_entities(match[2]), source)
        source = _TAG.sub(_STAND_IN, _QUOTES_AND_SWITCHES.sub("", _HIDDEN.sub("", source)))
        source = source.replace("<", "&lt;")
        if _unclosed(source, "{}") + _unclosed(source, "[]") > MOST_UNCLOSED:
            raise Unreadable(f"it passes the limit of {MOST_UNCLOSED} unclosed brackets")
        return self._render(mwparserfromhell.parse(source, skip_style_tags=True))

    def _render(self, code: Any) -> str:
        return "".join(map(self._node, code.nodes)) if code is not None else ""

    def _node(self, node: Any) -> str:
        match node:
            case nodes.Text():
                text = _STRAY_MARKUP.sub("", node.value)
                return text.replace(_STAND_IN, "<")
            case nodes.Tag():
                return self._tag(node)
            case nodes.Wikilink():
                return self._link(node)
            case nodes.Template():
                return self._template(node)
            case nodes.ExternalLink():
                return self._render(node.title if node.brackets else node.url)
            case nodes.Heading():
                return self._render(node.title)
            case nodes.HTMLEntity():
                return str(node)
        return ""

    def _tag(self, node: Any) -> str:
        name = str(node.tag)
        if name not in ("table", "tr", "td", "th"):
            return " " + self._render(node.contents)  # A list's bullet, or a rule.
        attributes = {str(a.name).strip().lower(): self._render(a.value) for a in node.attributes}
        children = node.contents.nodes
        if name in ("table", "tr"):
            # Anything else here is a template that makes whole rows, which is beyond this.
            children = [child for child in children if isinstance(child, nodes.Tag)]
        elif match := _attributes_before_template(children):
            attributes |= {key: value.strip("\"'") for key, value in _ATTRIBUTE.findall(match[0])}
            children = children[1:]
        content = "".join(map(self._node, children))
        if attributes.get("class") == _CAPTION:
            return f"</tr><caption>{content}</caption><tr>"
        shown = "".join(
            f' {key}="{escape(value)}"' for key, value in attributes.items() if key in _KEPT
        )
        # MediaWiki makes no row of a `|-` without cells, so spans do not count it.
        return f"<{name}{shown}>{content}</{name}>" if content or name != "tr" else ""

    def _link(self, node: Any) -> str:
        target = self._render(node.title).strip()
        if _NOT_INLINE.match(target):
            return ""
        return link(target.lstrip(":"), self._render(node.text))

    def _template(self, node: Any) -> str:
        name = " ".join(str(node.name).replace("_", " ").split())
        arguments = Arguments(
            {str(each.name).strip(): each.value for each in node.params}, self._render
        )
        html = render_template(name, arguments)
        if html is None:
            self._unknown.append(name.partition(":")[0][:50].lower())
        return html or ""


def _attributes_before_template(children: list[Any]) -> re.Match[str] | None:
    """In `| colspan=2 {{yes}}` the template brings the `|` that ends the attributes."""
    match children:
        case [nodes.Text() as text, nodes.Template(), *_]:
            return _ONLY_ATTRIBUTES.fullmatch(text.value[:500])
    return None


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


def _unclosed(source: str, pair: str) -> int:
    depth = 0
    for bracket in re.findall(f"[{re.escape(pair)}]", source):
        depth = depth + 1 if bracket == pair[0] else max(0, depth - 1)
    return depth


def _as_entities(text: str) -> str:
    return re.sub(r"[\[\]{}|!<>'=*#:;_]", lambda match: f"&#{ord(match[0])};", text)
