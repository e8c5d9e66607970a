"""How a delimited file is laid out, in the terms that a CSVW reader needs to be told."""

import codecs
import csv
import io
from itertools import islice
from typing import Any

from watchog.io import ReadOptions
from watchog.io.formats.dialects import detect_dialect
from watchog.io.sources import Item, Location
from watchog.io.sources.tree import FileTree
from watchog.table import Table

_HEAD_CHARACTERS = 1_000_000
_HEAD_ROWS = 100


def describe_dialect(
    location: Location, item: Item, table: Table, options: ReadOptions
) -> dict[str, Any] | None:
    """A CSVW dialect, or None unless the table starts at a row of a plain text file."""
    if not isinstance(location, FileTree) or item.data_set or (item.stamp, item.size) == (None, 0):
        return None  # The last is a pipe, which cannot be read twice.
    with location.open(item, options) as opened, opened.open_text() as file:
        start = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
    if "\0" in start:
        return None
    found = detect_dialect(start, options.delimiter)
    quote = found.quotechar or '"'
    rows = csv.reader(io.StringIO(start, newline=""), delimiter=found.delimiter, quotechar=quote)
    first = table.headers or [column[0] for column in table.columns if column]
    for skipped, row in enumerate(islice(rows, _HEAD_ROWS)):
        if [cell.split() for cell in row] == [cell.split() for cell in first]:
            return {
                "encoding": _web_name(opened.encoding),
                "delimiter": found.delimiter,
                "quoteChar": quote,
                "doubleQuote": not found.escapechar,
                "skipRows": skipped,
                "header": table.headers is not None,
                "skipBlankRows": True,
                "trim": True,
            }
    return None


def _web_name(encoding: str) -> str:
    """CSVW names encodings as the WHATWG Encoding Standard does."""
    name = codecs.lookup(encoding).name
    renamed = {"ascii": "utf-8", "utf-8-sig": "utf-8", "cp932": "shift_jis", "cp949": "euc-kr"}
    return renamed.get(name, name.replace("-le", "le").replace("-be", "be").replace("euc_", "euc-"))
