"""Tables out of Wikipedia's dumps and pages, with their links' redirects resolved."""

import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from logging import getLogger
from pathlib import Path
from typing import NamedTuple, TextIO

from lxml import etree

from watchog.errors import OnError, Unreadable, UsageError, first_line, reporting
from watchog.io import limits
from watchog.io.formats.html import parse_page
from watchog.io.formats.records import from_record
from watchog.table import Table
from watchog.wiki.extract.page import page_tables
from watchog.wiki.extract.wikitext import Renderer
from watchog.wiki.graph.database import scratch_database
from watchog.wiki.graph.statements import REDIRECT
from watchog.wiki.streams import (
    StrPath,
    as_paths,
    format_suffix,
    numbered_lines,
    read_stream,
    report,
)
from watchog.wiki.titles import normal_title

logger = getLogger(__name__)


def extract_tables(
    sources: StrPath | Iterable[StrPath], *, on_error: OnError = None
) -> Iterator[Table]:
    """The tables of XML dumps, HTML pages and files of article records, in order.

    A link may come long before its redirect, so the first table comes once all is read.
    """
    paths = source_files(sources)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as redirects:

        def noted_redirects() -> Iterator[str]:
            redirects.seek(0)
            yield from redirects

        tables = SourceReader(redirects, on_error).tables(paths)
        yield from resolve_redirects(tables, noted_redirects())


def resolve_redirects(tables: Iterable[Table], redirects: Iterable[str]) -> Iterator[Table]:
    """`redirects` are the lines that a `SourceReader` wrote. They are read after the tables."""
    with scratch_database() as database:
        database.spool(tables, "links", _distinct_links, title="TEXT")
        rows = (line.rstrip("\n").split("\t") for line in redirects)
        database.load("redirects", rows, alias="TEXT", relation="TEXT", target="TEXT")
        for table, targets in database.unspool("links", _REDIRECTED):
            yield _with_targets(table, dict(targets)) if targets else table


_REDIRECTED = """
SELECT t, title, min(target) FROM links JOIN redirects ON title = alias GROUP BY ALL ORDER BY t
"""
_DUMPS, _PAGES, _RECORDS = (".xml",), (".html", ".htm"), (".ndjson", ".jsonl", ".json")


def source_files(sources: StrPath | Iterable[StrPath]) -> list[Path]:
    return [path for source in as_paths(sources) for path in _files(source)]


def _files(source: Path) -> list[Path]:
    known = (*_DUMPS, *_PAGES, *_RECORDS)
    if source.is_dir():
        return sorted(path for path in source.rglob("*") if format_suffix(path) in known)
    if format_suffix(source) not in known:
        raise UsageError(f"Cannot tell the format of {source}: name it .xml, .html or .ndjson.")
    return [source]


class SourceReader:
    """Reads tables, and writes the redirects that it meets as TSV triples."""

    def __init__(self, redirects: TextIO, on_error: OnError) -> None:
        self._redirects, self._on_error = redirects, on_error
        self._renderer = Renderer(on_error)

    def tables(self, paths: list[Path]) -> Iterator[Table]:
        for path in paths:
            suffix = format_suffix(path)
            if suffix in _DUMPS:
                yield from self._dump(path)
            elif suffix in _PAGES:
                yield from self._page(path)
            else:
                yield from self._records(path)
        if unknown := self._renderer.unknown_templates:
            names = ", ".join(ascii(name) for name, _ in unknown.most_common(5))
            logger.info(
                "Left out %d uses of unknown templates, such as %s.", unknown.total(), names
            )

    def _dump(self, path: Path) -> Iterator[Table]:
        for title, wikitext, redirect in read_dump(path, self._on_error):
            if redirect:
                self._note_redirect(title, redirect)
            elif "{|" in wikitext or "<table" in wikitext:
                yield from self._tables_of(title, path, wikitext=wikitext)

    def _page(self, path: Path) -> Iterator[Table]:
        most = limits.DOCUMENT_BYTES
        for html in read_stream(path, lambda file: [file.read(most + 1)], self._on_error):
            with reporting(str(path), self._on_error):
                limits.check(len(html), most, "bytes in a page")
                page = parse_page(html.decode(errors="replace"))
                title = page.findtext("head/title") or path.name.rpartition(format_suffix(path))[0]
                title = normal_title(title.removesuffix(" - Wikipedia"))
                yield from page_tables(page, title, str(path), self._on_error)

    def _records(self, path: Path) -> Iterator[Table]:
        for number, line in numbered_lines(path, self._on_error):
            try:
                record = json.loads(line)
            except ValueError, RecursionError:
                record = None
            match record:
                case {"name": str(title), "article_body": {"html": str(html)}} | {
                    "page_title": str(title),
                    "html": str(html),
                }:
                    yield from self._tables_of(title, path, html=html)
                case {"name": str(title), "article_body": {"wikitext": str(wikitext)}}:
                    yield from self._tables_of(title, path, wikitext=wikitext)
                case {"columns": _}:  # Already a table.
                    with reporting(f"{path}, line {number}", self._on_error):
                        yield _checked_table(record)
                case _:
                    report(
                        f"{path}, line {number}: not an article's record in JSON", self._on_error
                    )
                    continue
            if isinstance(aliases := record.get("redirects"), list):
                for alias in aliases:
                    if isinstance(alias, dict):
                        self._note_redirect(str(alias.get("name", "")), title)

    def _tables_of(
        self, title: str, path: Path, html: str = "", wikitext: str = ""
    ) -> Iterator[Table]:
        name = f"the page {title} in {path}"
        with reporting(name, self._on_error):
            if html := html or self._renderer.page(wikitext, name):
                yield from page_tables(parse_page(html), title, str(path), self._on_error)

    def _note_redirect(self, alias: str, target: str) -> None:
        if (alias := normal_title(alias)) and (target := normal_title(target)):
            self._redirects.write(f"{alias}\t{REDIRECT}\t{target}\n")


def _checked_table(record: object) -> Table:
    try:
        return from_record(record)
    except ValueError as error:
        raise Unreadable(str(error)) from error


def _distinct_links(table: Table) -> set[tuple[str]]:
    return {
        (normal_title(title),) for column in table.links or () for cell in column for title in cell
    }


def _with_targets(table: Table, targets: dict[str, str]) -> Table:
    links = [
        [list(dict.fromkeys(targets.get(title, title) for title in cell)) for cell in column]
        for column in table.links or ()
    ]
    return replace(table, links=links)


class Article(NamedTuple):
    title: str
    wikitext: str
    redirect: str | None


def read_dump(path: Path, on_error: OnError) -> Iterator[Article]:
    """Each page is parsed alone, so that a malformed one costs only itself."""
    parser = etree.XMLParser(resolve_entities=False)
    for number, xml in enumerate(read_stream(path, _pages, on_error), start=1):
        try:
            page = etree.fromstring(xml, parser)
        except etree.XMLSyntaxError as error:
            title = re.search(rb"<title>([^<]{1,255})", xml)
            name = title[1].decode(errors="replace") if title else f"number {number}"
            report(f"Cannot read the page {name} in {path}: {first_line(error)}", on_error)
            continue
        if page.findtext("ns", "0") == "0":
            texts, redirect = page.findall("revision/text"), page.find("redirect")
            yield Article(
                page.findtext("title", ""),
                texts[-1].text or "" if texts else "",
                None if redirect is None else redirect.get("title"),
            )


def _pages(file: io.BufferedIOBase) -> Iterator[bytes]:
    # A page's text is escaped, so these tags cannot occur inside it.
    pending = bytearray(file.read1(1 << 20))
    if b"<mediawiki" not in pending[:1000]:
        raise Unreadable("it is not a MediaWiki XML dump")
    searched = 0
    while True:
        while (end := pending.find(b"</page>", searched)) >= 0:
            # More than one `<page>` here means that the earlier ones were never closed.
            yield from (b"<page>" + xml for xml in pending[: end + 7].split(b"<page>")[1:])
            del pending[: end + 7]
            searched = 0
        limits.check(len(pending), limits.DOCUMENT_BYTES, "bytes in a page")
        searched = max(0, len(pending) - 7)
        if not (chunk := file.read1(1 << 20)):
            break
        pending += chunk
    if b"</mediawiki>" not in pending[-1000:]:
        raise EOFError
