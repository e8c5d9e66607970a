"""The sizes past which input is refused. docs/reading.md states them."""

from watchog.errors import Unreadable

MB = 1_000_000

CELL_CHARACTERS = 16 * MB
LINE_CHARACTERS = 64 * MB
COLUMNS = 20_000
GRID_CELLS = 50 * MB
"""In one sheet, blank cells included."""
SPANNED_CELLS = 2 * MB
"""Made by the row and column spans of one HTML table."""
DOCUMENT_BYTES = 200 * MB
"""Of a page or a JSON document, which are parsed whole."""
WORKBOOK_BYTES = 1_000 * MB
"""Once decompressed."""
DECOMPRESSED_BYTES = 20_000 * MB
ARCHIVE_MEMBERS = 100_000
PACKING_LEVELS = 5
COMPRESSION_RATIO = 500
"""Applies past `DOCUMENT_BYTES`. Tables shrink 3 to 50 times, and a gzip bomb 1,000 times."""


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise Unreadable(f"it passes the limit of {limit:,} {what}")


def check_unpacked(n_bytes: int, n_packed: int, most: int | None = DECOMPRESSED_BYTES) -> None:
    if most is not None:
        check(n_bytes, most, "decompressed bytes")
    if n_bytes > DOCUMENT_BYTES:
        check(n_bytes // max(n_packed, 1), COMPRESSION_RATIO, "times its compressed size")
