"""JSON and JSON Lines: rows in any of their usual shapes, or records that are whole tables."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from watchog.errors import Unreadable, first_line
from watchog.io import limits
from watchog.io.formats.objects import document_tables, is_record, rows_table
from watchog.io.formats.records import parse_records
from watchog.io.options import ReadOptions
from watchog.io.text import LARGE_FILE_BYTES, open_text, read_lines, spread_blocks
from watchog.table import Table

_JSON_START = re.compile(r'\{\s*("|\}\s*$)|\[\s*([{\["]|-?[\d.]+\s*,|\]\s*$)')
# Comments and code fences. No line of JSON starts like one.
_ASIDE = re.compile(r"^[ \t]*(//|#|```).*", re.MULTILINE)
_decode = json.JSONDecoder(strict=False).decode


def is_json(start: str) -> bool:
    return bool(_JSON_START.match(_ASIDE.sub("", start).lstrip()))


def is_record_line(line: str | bytes) -> bool:
    try:
        return is_record(json.loads(line))
    except ValueError, RecursionError:
        return False


def read_json(path: Path, name: str, encoding: str, options: ReadOptions) -> Iterator[Table]:
    try:
        yield from _read(path, name, encoding, options)
    except RecursionError:
        raise Unreadable("it passes the limit of about 900 levels of nesting") from None


def _read(path: Path, name: str, encoding: str, options: ReadOptions) -> Iterator[Table]:
    n_bytes = path.stat().st_size
    with open_text(path, encoding) as file:
        # A document may be one long line.
        pieces = iter(lambda: file.readline(limits.LINE_CHARACTERS), "")
        start = list(islice(filter(_has_content, pieces), 2))
        is_lines = len(start) == 2 and start[0].rstrip()[-1] in "]}" and start[1][0] in "[{"
        file.seek(0)
        if not start:
            raise Unreadable("it is empty")
        if is_record_line(start[0]):
            yield from parse_records(read_lines(file), name)
        elif not is_lines:
            limits.check(n_bytes, limits.DOCUMENT_BYTES, "bytes in a JSON document")
            yield from document_tables(name, _parse(_ASIDE.sub("", file.read())), options)
        elif n_bytes <= LARGE_FILE_BYTES or not options.sample_rows:
            yield rows_table(name, _parse_lines(read_lines(file)), options)
        else:
            blocks = spread_blocks(path, encoding, len(start[0]))
            lines = chain(start, (line for block in blocks for line in block.split("\n")))
            rows = (_parse(line, "a line") for line in lines if _has_content(line))
            yield replace(rows_table(name, rows, options), sampled=True, source_rows=None)


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not _ASIDE.match(line)


def _parse_lines(lines: Iterable[str]) -> Iterator[Any]:
    return (
        _parse(line, f"line {n}") for n, line in enumerate(lines, start=1) if _has_content(line)
    )


def _parse(text: str, where: str | None = None) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        where = where or f"line {error.lineno}"
        raise Unreadable(f"{where} is not valid JSON ({error.msg})") from error
    except ValueError as error:
        raise Unreadable(first_line(error)) from error
