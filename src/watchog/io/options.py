"""The options that override the readers' guesses."""

import codecs
from dataclasses import dataclass
from typing import TypedDict

from watchog.errors import UsageError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read sources.

    Parameters
    ----------
    encoding
        The text encoding, such as cp1252. Detected by default.
    delimiter
        The character between cells, or 'tab' or 'space'. Detected by default.
    header_row
        The row that holds the column names, counted from 1, or 0 for none. Found by default.
    sheet
        The name of the one sheet to read from a workbook. Every sheet by default.
    schema
        Read the database schemas whose names match this pattern, such as 'sales_*'.
    table
        Read the database tables and views whose names match this pattern.
    time_limit
        The seconds that a database may take to connect, or to answer one query.
    sample_rows
        About how many rows to keep of a longer table, or 0 to keep them all.
    """

    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    schema: str | None = None
    table: str | None = None
    time_limit: float = 30
    sample_rows: int = 1000

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, ValueError) as error:
                raise UsageError(f"There is no text encoding named {self.encoding!r}.") from error
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise UsageError("--delimiter must be 'tab', 'space' or one separating character.")
            object.__setattr__(self, "delimiter", delimiter)
        if min(self.header_row or 0, self.sample_rows) < 0:
            raise UsageError("--header-row and --sample-rows cannot be negative.")
        if not self.time_limit > 0:
            raise UsageError("--time-limit must be above 0 seconds.")


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions` as optional keywords, for editors and type checkers."""

    encoding: str | None
    delimiter: str | None
    header_row: int | None
    sheet: str | None
    schema: str | None
    table: str | None
    time_limit: float
    sample_rows: int
