"""Gathering a table's records, a batch at a time, without the rows that only lay it out."""

from collections import Counter

from watchog.read import limits
from watchog.read.finder.kinds import TEXT, Column, kind_of, n_filled
from watchog.read.sampling import Row, sample_rows


class Body:
    def __init__(self, header_rows: list[Row], head: list[Row], columns: list[Column]) -> None:
        """`head` is the first trimmed rows below the header, and `columns` their profile."""
        self.rows: list[Row] = []
        self.n_rows = 0
        self.left_out: Counter[str] = Counter()
        self.width = len(columns)
        self._columns = columns
        self._headers = [list(filter(None, row)) for row in header_rows]
        self._header_starts = {"", *(row[0] for row in header_rows if row)}
        self._has_sections = _has_sections(head)

    def add(self, batch: list[Row], size: int) -> None:
        """Count the records in a batch, and keep a sample of about `size` of them."""
        width, starts = self.width, self._header_starts
        records = [
            row
            if len(row) == width and row[-1].strip() and row[0].strip() not in starts
            else self._tidy(row)
            for row in batch
        ]
        kept = list(filter(None, records))
        self.n_rows += len(kept)
        self.rows += sample_rows(kept, size)

    def _tidy(self, row: Row) -> Row:
        """The row at the table's width, or nothing if it is no record."""
        limits.check(len(row), limits.COLUMNS, "columns")
        values = list(filter(None, map(str.strip, row)))
        if not values:
            self.left_out["blank row"] += 1
        elif values in self._headers and self.width > 1:
            self.left_out["repeated header"] += 1
        elif len(values) == 1 and row[0].strip() and self._is_section(values[0]):
            self.left_out["section row"] += 1
        else:
            if len(row) > self.width:
                self.left_out["surplus cell"] += sum(map(bool, map(str.strip, row[self.width :])))
            return row[: self.width] + [""] * (self.width - len(row))
        return []

    def _is_section(self, label: str) -> bool:
        if self.width == 1:
            return False
        first = self._columns[0]
        is_heading = self._has_sections and not first.fits(label)
        return is_heading or label.startswith("# ") or (first.clashes(label) and _is_words(label))


def _is_words(cell: str) -> bool:
    return kind_of(cell) == TEXT or " " in cell


def _has_sections(head: list[Row]) -> bool:
    """Whether a lone first cell heads a group of records, rather than being a sparse record.

    It does where such rows open the table and recur, and all other rows are nearly complete.
    """
    rows = [row for row in head if any(row)]
    lone = [n_filled(row) == 1 and bool(row[0]) for row in rows]
    counts = [n_filled(row) for row, is_lone in zip(rows, lone, strict=True) if not is_lone]
    if not counts or not lone[0] or not 2 <= sum(lone) <= len(counts):
        return False
    return max(counts) > 2 and sum(counts) >= 0.95 * max(counts) * len(counts)
