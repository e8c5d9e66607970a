"""What Watchog says about one table."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from watchog.grid import Grid
from watchog.table import PAGE, Table, present_values

BY_PERSON = "by a person"
_SAMPLE_WIDTH = 48
_WORTH_A_HINT = 0.25


type DataType = Literal[
    "integer", "decimal", "boolean", "date", "time", "datetime", "text", "json", "binary"
]
type Verdict = Literal["yes", "possible", "no", "unread"]


@dataclass(frozen=True, slots=True)
class Privacy:
    """Whether a column holds personal data."""

    verdict: Verdict = "unread"
    """`possible` is for a person to look at. `unread` is for a column with no value to read."""
    categories: list[str] = field(default_factory=list)
    """The kinds of personal data, such as `contact` or `health`."""
    reasons: list[str] = field(default_factory=list)
    """Sentences, which never quote a value."""
    by_person: bool = False
    """Whether the verdict is a person's answer, from a label store."""

    def to_dict(self) -> dict[str, Any]:
        found = {"verdict": self.verdict, "categories": self.categories, "reasons": self.reasons}
        return {**found, "by_person": True} if self.by_person else found


class Candidate(NamedTuple):
    label: str
    confidence: float


@dataclass(frozen=True, slots=True)
class ColumnAnnotation:
    index: int
    header: str | None
    type: str | None
    """The most specific type that the model is sure of, or None where it abstains."""
    confidence: float
    """The best candidate's. A type's confidence includes those of its narrower types."""
    candidates: list[Candidate]
    types: list[str] | None = None
    """From a multi-label model, every label above the threshold."""
    by_person: bool = False
    """Whether this is a person's answer, from a label store, and not the model's."""
    broader: list[str] = field(default_factory=list)
    """The type's ancestors, nearest first."""
    data_type: DataType | None = None
    """As its source declares it, else as seen in the rows read. None where neither says."""
    format: str | None = None
    """The `strftime` pattern of dates and times held as text, where the rows settle it."""
    privacy: Privacy = field(default_factory=Privacy)
    rule: str | None = None
    """The name of the user's rule that gave the type or the verdict."""

    def is_a(self, type_: str) -> bool:
        """Whether the column has this type or a narrower one: a `price` is a `money_amount`."""
        return type_ == self.type or type_ in self.broader or type_ in (self.types or ())

    def with_type(self, type_: str | None) -> Self:
        """The column as sure to be of this type, or of none."""
        named = [] if type_ is None else [type_]
        others = [candidate for candidate in self.candidates if candidate.label != type_]
        return replace(
            self,
            type=type_,
            confidence=1.0,
            candidates=[*(Candidate(name, 1.0) for name in named), *others],
            types=None if self.types is None else named,
            broader=[],
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "index": self.index,
            "header": self.header,
            "type": self.type,
            "broader": self.broader,
            "confidence": self.confidence,
            "candidates": [{"label": label, "confidence": p} for label, p in self.candidates],
            "data_type": self.data_type,
            "format": self.format,
            "privacy": self.privacy.to_dict(),
            **({} if self.types is None else {"types": self.types}),
            **({"by_person": True} if self.by_person else {}),
            **({"rule": self.rule} if self.rule else {}),
        }


class RelationAnnotation(NamedTuple):
    subject: int
    object: int
    relation: str
    confidence: float
    by_person: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in self._asdict().items() if k != "by_person" or self.by_person}


@dataclass(frozen=True, slots=True)
class Annotation:
    table: Table = field(repr=False, compare=False)
    columns: list[ColumnAnnotation]
    relations: list[RelationAnnotation]

    @property
    def id(self) -> str:
        return self.table.id

    def samples(self, column: int, count: int = 3) -> list[str]:
        return list(dict.fromkeys(present_values(self.table.columns[column])))[:count]

    def to_dict(self) -> dict[str, Any]:
        """What `watchog annotate --format json` prints. It holds no cell values."""
        return {
            "id": self.id,
            "n_rows": self.table.n_rows,
            "columns": [column.to_dict() for column in self.columns],
            "relations": [relation.to_dict() for relation in self.relations],
            **({"skipped": self.table.skipped} if self.table.skipped else {}),
        }

    def to_frame(
        self,
        of: Literal["columns", "relations"] = "columns",
        *,
        backend: Literal["pandas", "polars", "pyarrow"] = "pandas",
    ) -> Any:
        """The columns or the relations as a data frame of an installed library."""
        import narwhals

        names: tuple[str, ...] = RelationAnnotation._fields
        if of == "columns":
            names = ("index", "header", "type", "confidence", "by_person", "data_type", "format")
        data = {name: [getattr(row, name) for row in getattr(self, of)] for name in names}
        if of == "columns":
            data["privacy"] = [column.privacy.verdict for column in self.columns]
            data["categories"] = [column.privacy.categories for column in self.columns]
        return narwhals.from_dict(data, backend=backend).to_native()

    def grids(self) -> Iterator[Grid]:
        """The columns, and any personal data, rules and relations, as a person is shown them."""
        n_rows = self.table.n_rows
        size = "rows not counted" if n_rows is None else f"{n_rows:,} row{'s' * (n_rows != 1)}"
        flagged = [column for column in self.columns if column.privacy.verdict != "no"]
        notes = [] if flagged else ["No personal data was found."]
        if self.table.skipped:
            notes.append(f"Skipped: {'; '.join(self.table.skipped)}")
        yield Grid(
            f"{self.id} ({size})",
            ["#", "Column", "Type", "Confidence", "Data type", "Sample values"],
            [
                [
                    str(column.index),
                    column.header or "",
                    _type_text(column),
                    _confidence_text(column) if column.type or column.by_person else "",
                    column.data_type or "",
                    _shortened(" · ".join(self.samples(column.index))),
                ]
                for column in self.columns
            ],
            numeric=[0, 3],
            note=" ".join(notes),
        )
        if flagged:
            rows = [
                [
                    self._name(column.index),
                    column.privacy.verdict,
                    ", ".join(column.privacy.categories),
                    " ".join(column.privacy.reasons),
                ]
                for column in flagged
            ]
            yield Grid("Personal data", ["Column", "Verdict", "Categories", "Why"], rows)
        if rows := [[self._name(x.index), x.rule] for x in self.columns if x.rule]:
            yield Grid("Rules", ["Column", "Rule"], rows)
        if self.relations:
            rows = [
                [
                    self._name(each.subject),
                    each.relation,
                    self._name(each.object),
                    _confidence_text(each),
                ]
                for each in self.relations
            ]
            yield Grid(
                "Relations", ["Subject", "Relation", "Object", "Confidence"], rows, numeric=[3]
            )

    def _name(self, column: int) -> str:
        return "(page)" if column == PAGE else self.columns[column].header or f"#{column}"

    def _repr_html_(self) -> str:
        return "".join(grid.html() for grid in self.grids())


def _confidence_text(answer: ColumnAnnotation | RelationAnnotation) -> str:
    return BY_PERSON if answer.by_person else f"{answer.confidence:.2f}"


def _type_text(column: ColumnAnnotation) -> str:
    if column.type:
        return ", ".join(column.types or [column.type])
    if column.by_person:
        return "(none)"
    return f"? ({column.candidates[0].label})" if column.confidence >= _WORTH_A_HINT else "?"


def _shortened(text: str) -> str:
    text = " ".join(text[: 4 * _SAMPLE_WIDTH].split())
    return text if len(text) <= _SAMPLE_WIDTH else text[: _SAMPLE_WIDTH - 1] + "…"
