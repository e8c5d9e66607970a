"""Gathering a table's records, a batch at a time, without the rows that only lay it out."""

from collections import Counter

from watchog.io import limits
from watchog.io.finder.kinds import TEXT, Column, kind_of, n_filled
from watchog.io.sampling import Reservoir, Row


class Body:
    def __init__(self, top: list[Row], head: list[Row], columns: list[Column], size: int) -> None:
        """`top` is the titles and header, `head` the first rows below, `columns` their profile."""
        self.sample = Reservoir(size)
        self.left_out: Counter[str] = Counter()
        self.width = len(columns)
        self.columns = columns
        self.repeats = [list(filter(None, row)) for row in top if any(row)]
        """What a paged report prints again on each page."""
        self._header_starts = {"", *(row[0] for row in top if row)}
        self._has_sections = _has_sections(head)

    def add(self, batch: list[Row]) -> None:
        width, starts = self.width, self._header_starts
        records = [
            row
            if len(row) == width and row[-1].strip() and row[0].strip() not in starts
            else self._tidy(row)
            for row in batch
        ]
        self.sample.add(list(filter(None, records)), range(width))

    def _tidy(self, row: Row) -> Row:
        """The row at the table's width, or nothing if it is no record."""
        limits.check(len(row), limits.COLUMNS, "columns")
        values = list(filter(None, map(str.strip, row)))
        if not values:
            self.left_out["blank row"] += 1
        elif values in self.repeats and self.width > 1:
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
        first = self.columns[0]
        is_heading = self._has_sections and not first.fits(label)
        return is_heading or label.startswith("# ") or (first.clashes(label) and _is_words(label))


def _is_words(cell: str) -> bool:
    return kind_of(cell) == TEXT or " " in cell


def _has_sections(head: list[Row]) -> bool:
    """Whether a lone first cell heads a group of records, rather than being a sparse record.

    It does where such rows open the table and recur, and lack cells that every other row has.
    """
    rows = [row for row in head if any(row)]
    lone = [n_filled(row) == 1 and bool(row[0]) for row in rows]
    records = [row for row, is_lone in zip(rows, lone, strict=True) if not is_lone]
    if not records or not lone[0] or not 2 <= sum(lone) <= len(records):
        return False
    return sum(map(all, zip(*records, strict=False))) > 2
