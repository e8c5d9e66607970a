"""The one table type that readers make and everything else takes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

OTHER = "other"
"""The reserved label: none of the data set's own labels."""

TASKS = ("types", "relations")

PAGE = -1
"""The column index that stands for the subject of the page around the table."""


class Relation(NamedTuple):
    subject: int
    object: int
    label: str


class ForeignKey(NamedTuple):
    """Columns that a database declares to refer to the key of a table."""

    columns: tuple[int, ...]
    to_table_id: str
    to_headers: tuple[str, ...]
    """One for each of `columns`."""


@dataclass(frozen=True, slots=True)
class Context:
    """The text around a table, where known."""

    page_title: str = ""
    page_intro: str = ""
    section_title: str = ""
    section_text: str = ""
    caption: str = ""


@dataclass(frozen=True, slots=True)
class Table:
    """Columns of text cells, with optional headers, labels, links and context.

    Columns can be empty and can differ in length. A large source is held as a sample.
    """

    id: str
    columns: list[list[str]]
    headers: list[str] | None = None
    types: dict[int, list[str]] = field(default_factory=dict)
    possible_types: dict[int, list[str]] = field(default_factory=dict)
    """Partial labels: the column has exactly one of these types, and which is unknown."""
    relations: list[Relation] = field(default_factory=list)
    unrelated: list[tuple[int, int]] = field(default_factory=list)
    evidence: list[dict[str, Any]] = field(default_factory=list)
    """Empty, or one entry for each of `relations`."""
    links: list[list[list[str]]] | None = None
    context: Context = Context()
    sampled: bool = False
    """Whether `columns` holds only a sample of the source's rows."""
    source_rows: int | None = None
    """The source's rows, where they were counted and `columns` may not show their number."""
    skipped: list[str] = field(default_factory=list)
    """What the reader left out (titles, footnotes, repeated headers), a phrase each."""
    name: str = ""
    """What its source calls it: a file's stem, or a sheet's or a database table's name."""
    declared_types: list[str] | None = None
    """Each column's type as its source declares it, such as `VARCHAR(40)`, or "" if unknown."""
    comments: list[str] | None = None
    """Each column's comment in its source, or ""."""
    primary_key: tuple[int, ...] = ()
    """The columns of the key that its database declares, in the key's order."""
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    header_in_doubt: bool = False
    """Whether `headers` is a first row that could as well be a record. Annotating settles it."""

    @property
    def n_rows(self) -> int | None:
        if self.sampled or self.source_rows is not None:
            return self.source_rows
        return max(map(len, self.columns), default=0)

    def labels(self, task: str) -> dict[tuple[int, ...], list[str]]:
        """For `types`, each labelled column's labels; for `relations`, each labelled pair's."""
        if task == "types":
            return {(column,): labels for column, labels in self.types.items()}
        pairs: dict[tuple[int, ...], list[str]] = {}
        for subject, object_, label in self.relations:
            pairs.setdefault((subject, object_), []).append(label)
        return pairs

    def without_headers(self) -> Self:
        return replace(self, headers=None, comments=None, header_in_doubt=False)

    def with_headers_as_data(self) -> Self:
        """The table whose first row is what was taken for its headers."""
        if self.headers is None:
            return self
        return replace(
            self.without_headers(),
            columns=[[cell, *rest] for cell, rest in zip(self.headers, self.columns, strict=True)],
            links=self.links and [[[], *column] for column in self.links],
            source_rows=self.source_rows and self.source_rows + 1,
        )

    def select_columns(self, indices: list[int]) -> Self:
        """Keep these columns, in this order. Headers, links and labels follow their columns."""

        def selected[Item](items: list[Item] | None) -> list[Item] | None:
            return None if items is None else [items[i] for i in indices]

        def whole(key: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(moved[i] for i in key) if moved.keys() >= set(key) else ()

        moved = {PAGE: PAGE} | {old: new for new, old in enumerate(indices)}
        kept = [
            position
            for position, (subject, object_, _) in enumerate(self.relations)
            if subject in moved and object_ in moved
        ]
        return replace(
            self,
            columns=[self.columns[i] for i in indices],
            headers=selected(self.headers),
            links=selected(self.links),
            declared_types=selected(self.declared_types),
            comments=selected(self.comments),
            primary_key=whole(self.primary_key),
            foreign_keys=[
                key._replace(columns=columns)
                for key in self.foreign_keys
                if (columns := whole(key.columns))
            ],
            types={moved[i]: labels for i, labels in self.types.items() if i in moved},
            possible_types={
                moved[i]: labels for i, labels in self.possible_types.items() if i in moved
            },
            relations=[
                Relation(moved[subject], moved[object_], label)
                for subject, object_, label in (self.relations[i] for i in kept)
            ],
            evidence=[self.evidence[i] for i in kept] if self.evidence else [],
            unrelated=[
                (moved[a], moved[b]) for a, b in self.unrelated if a in moved and b in moved
            ],
        )


MISSING_WORDS = frozenset(
    {
        *("", "-", "--", "---", "–", "—", "?", ".", "..", "...", "\\n"),
        *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "nil", "none", "null", "(null)"),
        *("missing", "unknown", "not available", "(blank)", "<null>"),
    }
)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_WORDS


def present_values(cells: Iterable[str]) -> list[str]:
    """The trimmed cells that hold a value."""
    return [cell for cell in map(str.strip, cells) if cell.lower() not in MISSING_WORDS]
