"""The articles of a MediaWiki XML dump, one at a time."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from watchog.errors import OnError, Unreadable, first_line
from watchog.io import limits
from watchog.wiki.streams import read_stream, report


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
