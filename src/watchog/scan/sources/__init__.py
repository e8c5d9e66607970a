"""The kinds of place that a scan can list and read."""

import os
from collections.abc import Iterable

from watchog.errors import UsageError
from watchog.io.sources import STANDARD_INPUT, is_database_url
from watchog.scan.sources.base import Source, Unreachable
from watchog.scan.sources.local import LocalFiles

__all__ = ["Source", "Unreachable", "parse_sources"]


def parse_sources(texts: Iterable[str | os.PathLike[str]]) -> dict[str, Source]:
    """Each source under its key. Nothing is opened yet."""
    sources: dict[str, Source] = {}
    for text in texts:
        source = _parse(os.fspath(text))
        first = sources.setdefault(source.key, source)
        if first.text.rstrip("/") != source.text.rstrip("/") and not isinstance(source, LocalFiles):
            raise UsageError(
                f"Two sources would both be named {source.key}: scan them into different folders."
            )
    if not sources:
        raise UsageError("Name at least one source to scan.")
    return sources


def _parse(text: str) -> Source:
    if text == STANDARD_INPUT:
        raise UsageError("Standard input cannot be scanned again later: use `watchog annotate -`.")
    if "::" in text.partition("://")[0] and "://" in text:
        raise UsageError("Chained URLs, such as simplecache::s3://, cannot be scanned.")
    if not is_database_url(text) or text.startswith("file://"):
        return LocalFiles(text.removeprefix("file://"))
    from fsspec import available_protocols

    if text.partition("://")[0] in available_protocols():
        from watchog.scan.sources.remote import RemoteFiles

        return RemoteFiles(text)
    from watchog.scan.sources.database import DatabaseTables

    return DatabaseTables(text)
