"""Tables out of Wikipedia's dumps and pages, with their links' redirects resolved."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from html import unescape
from logging import getLogger
from pathlib import Path
from typing import Any

from lxml import etree

from watchog.errors import OnError, Unreadable, WatchogError, first_line, reporting
from watchog.io.formats.html import Element, parse_page
from watchog.io.formats.records import from_record, parse_records, to_record
from watchog.table import Table
from watchog.wiki.database import Database, scratch_database
from watchog.wiki.dumps import LINE_END, PAGE_END, is_tar
from watchog.wiki.extract.page import page_tables
from watchog.wiki.extract.wikitext import TABLE_SIGNS, Renderer
from watchog.wiki.inputs import Paths, as_paths, files_in, read_head
from watchog.wiki.options import RunOptions
from watchog.wiki.titles import Site, normal_title
from watchog.wiki.workers import Parsed, Parser, read_dumps

logger = getLogger(__name__)


def extract_tables(
    sources: Paths, *, run: RunOptions | None = None, on_error: OnError = None
) -> Iterator[Table]:
    """The tables of XML dumps, HTML pages and Enterprise dumps, or of folders of them, in order.

    A link may come long before its redirect, so the first table comes once all is read.
    A bad file, page or line raises `WatchogError`, unless `on_error` is given: then the error is
    passed to it, and the rest is kept.
    """
    files = source_files(sources, on_error)
    with scratch_database() as database:
        yield from read_sources(files, database, database.folder, run or RunOptions(), on_error)


def source_files(
    sources: Paths, on_error: OnError, *, without: Path | None = None
) -> list[tuple[Path, Parser]]:
    """The files to read, each with the parser that its content calls for.

    A folder's files are passed over where they lie in `without`, the run's own output.
    """
    named, files, others = as_paths(sources), [], []
    for path in files_in(named):
        if without and path not in named and path.resolve().is_relative_to(without.resolve()):
            continue
        with reporting(str(path), on_error):
            head = read_head(path)
            if parser := _parser_for(head):
                files.append((path, parser))
            elif path in named and not _MULTISTREAM_INDEX.match(head):
                raise Unreadable("it is no XML dump, HTML page or file of article records")
            else:
                others.append(path)
    if others:
        names = ", ".join(path.name for path in others[:5])
        logger.warning("Passed over %d files that hold no pages, such as %s.", len(others), names)
    if not files:
        raise WatchogError("Found no XML dump, HTML page or file of article records to read.")
    return files


def read_sources(
    files: list[tuple[Path, Parser]],
    database: Database,
    parts: Path,
    run: RunOptions,
    on_error: OnError,
) -> Iterator[Table]:
    """The tables, by way of the folder `parts`. It leaves `redirects` in the database."""
    unknown: Counter[str] = Counter()
    with database.loading("redirects", alias="TEXT", relation="TEXT", target="TEXT") as redirects:

        def tables() -> Iterator[Table]:
            for path, parsed in read_dumps(files, parts, "Reading pages", run, on_error):
                redirects.write(parsed.triples)
                unknown.update(parsed.left_out)
                yield from parse_records(bytes(parsed.tables).splitlines(), str(path))

        spool = database.spool(tables(), "links", _link_rows, title="TEXT")
    if not spool.n_tables:
        raise WatchogError("The pages that could be read hold no table.")
    if unknown:
        names = ", ".join(ascii(name) for name, _ in unknown.most_common(5))
        logger.info("Left out %d uses of unknown templates, such as %s.", unknown.total(), names)
    for batch in spool.batches(_REDIRECTED):
        for table, targets in batch:
            yield _with_targets(table, dict(targets)) if targets else table


_REDIRECTED = """
SELECT t, title, min(target) FROM links JOIN redirects ON title = alias GROUP BY ALL ORDER BY t
"""


def _link_rows(table: Table) -> Iterable[str]:
    titles = {title for column in table.links or () for cell in column for title in cell}
    return map(normal_title, titles)


def _with_targets(table: Table, targets: dict[str, str]) -> Table:
    links = [
        [list(dict.fromkeys(targets.get(title, title) for title in cell)) for cell in column]
        for column in table.links or ()
    ]
    return replace(table, links=links)


_MULTISTREAM_INDEX = re.compile(rb"\d+:\d+:")
_RECORD = re.compile(rb'(?m)^ *\{.*?"(?:article_body|html|columns|name|page_title)"\s*:')
_HTML = re.compile(rb"<(?:!doctype html|html|body|table|div|section)\b", re.IGNORECASE)
_NAMESPACE = re.compile(r'<namespace key="(-?\d+)"[^<>]*(?<!/)>([^<>]+)<')
_HOST = re.compile(r"//([a-z-]+)\.(?:m\.)?wikipedia\.org")


def _parser_for(head: bytes) -> Parser | None:
    if is_tar(head):
        return ArticleRecords()
    if head.lstrip()[:1] != b"<":
        return ArticleRecords() if _RECORD.search(head) else None
    if b"<mediawiki" in head[:1000]:
        return XmlDump(_site_of_dump(head.partition(b"<page>")[0].decode(errors="replace")))
    return HtmlPage() if _HTML.search(head) else None


def _site_of_dump(siteinfo: str) -> Site:
    names = {int(key): unescape(name).lower() for key, name in _NAMESPACE.findall(siteinfo)}
    unseen = tuple(names[key] for key in (6, 14) if key in names)
    # Dumps from before 2014 have no <dbname>.
    name = re.search("<dbname>([^<]*)", siteinfo)
    return Site.named(name[1] if name else _site_in_url(siteinfo), tuple(names.values()), unseen)


def _site_in_url(url: str) -> str:
    host = _HOST.search(url)
    return f"{host[1].replace('-', '_')}wiki" if host else ""


@dataclass(frozen=True)
class XmlDump:
    site: Site
    record_end = PAGE_END

    def parse(self, chunk: bytes, path: Path, parsed: Parsed) -> None:
        """Each page is parsed alone, so that a malformed one costs only itself."""
        # A page's text is escaped, so these tags cannot occur inside it.
        for xml in chunk.split(b"<page>")[1:]:
            if b"<redirect" in xml[:1000] or b"</revision>" not in xml or TABLE_SIGNS.search(xml):
                self._parse_page(b"<page>" + xml.partition(PAGE_END)[0] + PAGE_END, path, parsed)

    def _parse_page(self, xml: bytes, path: Path, parsed: Parsed) -> None:
        try:
            page = etree.fromstring(xml, _XML)
        except etree.XMLSyntaxError as error:
            title = re.search(rb"<title>([^<]{1,255})", xml)
            name = f"the page {title[1].decode(errors='replace')}" if title else "a page"
            parsed.on_error(WatchogError(f"Cannot read {name} in {path}: {first_line(error)}"))
            return
        name, texts = page.findtext("title", ""), page.findall("revision/text")
        if page.findtext("ns", "0") != "0":
            return
        if (redirect := page.find("redirect")) is not None:
            _add_redirect(name, redirect.get("title", ""), parsed)
        elif texts:
            _add_wikitext(texts[-1].text or "", name, self.site, path, parsed)


_XML = etree.XMLParser(resolve_entities=False)


@dataclass(frozen=True)
class HtmlPage:
    record_end = b""

    def parse(self, chunk: bytes, path: Path, parsed: Parsed) -> None:
        _add_html(chunk.decode(errors="replace"), "", None, path, parsed)


@dataclass(frozen=True)
class ArticleRecords:
    """JSON Lines of Wikimedia Enterprise's articles, of titles with pages, or of tables."""

    record_end = LINE_END

    def parse(self, chunk: bytes, path: Path, parsed: Parsed) -> None:
        for number, line in enumerate(chunk.split(LINE_END), start=parsed.n_lines + 1):
            try:
                if line.strip():
                    self._parse_record(json.loads(line), path, parsed)
            except json.JSONDecodeError, UnicodeDecodeError, RecursionError:
                parsed.problems.append((number, "not an article's record in JSON"))
            except ValueError as error:
                parsed.problems.append((number, str(error)))
        parsed.n_lines += chunk.count(LINE_END)

    def _parse_record(self, record: Any, path: Path, parsed: Parsed) -> None:
        site = None
        match record:
            case {"namespace": {"identifier": int(namespace)}} if namespace:
                return
            case {"is_part_of": {"identifier": str(name)}}:
                site = Site.named(name)
        match record:
            case {"name": str(title), "article_body": {"html": str(html)}} | {
                "page_title": str(title),
                "html": str(html),
            }:
                if "<table" in html:
                    _add_html(html, title, site, path, parsed)
            case {"name": str(title), "article_body": {"wikitext": str(wikitext)}}:
                _add_wikitext(wikitext, title, site or Site(), path, parsed)
            case {"columns": _}:
                _add_table(from_record(record), parsed)
                return
            case _:
                raise ValueError("not an article's record in JSON")
        if isinstance(aliases := record.get("redirects"), list):
            for alias in aliases:
                if isinstance(alias, dict):
                    _add_redirect(str(alias.get("name", "")), title, parsed)


def _add_wikitext(wikitext: str, title: str, site: Site, path: Path, parsed: Parsed) -> None:
    renderer = Renderer(site)
    if html := renderer.page(wikitext):
        _add_html(html, title, site, path, parsed)
    parsed.left_out.update(renderer.unknown_templates)


def _add_html(html: str, title: str, site: Site | None, path: Path, parsed: Parsed) -> None:
    with reporting(f"the page {title} in {path}" if title else str(path), parsed.on_error):
        page = parse_page(html)
        title = title or _title_of(page, path)
        if site is None:
            urls = page.xpath("head/base/@href | head/link[@rel='canonical']/@href")
            site = Site.named(_site_in_url(" ".join(urls)))
        for table in page_tables(page, title, site, str(path), parsed.on_error):
            _add_table(table, parsed)


def _title_of(page: Element, path: Path) -> str:
    title = page.xpath("string(//h1[@id='firstHeading'])") or page.findtext("head/title")
    title = title or re.sub(r"(\.x?html?)?(\.(gz|bz2|xz|zst))?$", "", path.name, count=1)
    return normal_title(re.sub(r" [-–—] Wikip[eé]dia$", "", title))


def _add_table(table: Table, parsed: Parsed) -> None:
    parsed.tables += json.dumps(to_record(table)).encode() + LINE_END


def _add_redirect(alias: str, target: str, parsed: Parsed) -> None:
    if (alias := normal_title(alias)) and (target := normal_title(target)):
        parsed.triples += f"{alias}\tredirect\t{target}\n".encode(errors="replace")
