"""What Watchog says about one table."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from watchog.table import Table, present_values


class Candidate(NamedTuple):
    label: str
    confidence: float


@dataclass(frozen=True, slots=True)
class ColumnAnnotation:
    index: int
    header: str | None
    type: str | None
    """None where the model abstains."""
    confidence: float
    """The best candidate's."""
    candidates: list[Candidate]
    types: list[str] | None = None
    """From a multi-label model, every label above the threshold."""
    by_person: bool = False
    """Whether this is a person's answer, from a label store, and not the model's."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "index": self.index,
            "header": self.header,
            "type": self.type,
            "confidence": self.confidence,
            "candidates": [candidate._asdict() for candidate in self.candidates],
            **({} if self.types is None else {"types": self.types}),
            **({"by_person": True} if self.by_person else {}),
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

        names = RelationAnnotation._fields
        if of == "columns":
            names = ("index", "header", "type", "confidence", "by_person")
        data = {name: [getattr(row, name) for row in getattr(self, of)] for name in names}
        return narwhals.from_dict(data, backend=backend).to_native()

    def _repr_html_(self) -> str:
        from watchog.report.annotations import annotation_grids
        from watchog.report.grid import grid_html

        return "".join(map(grid_html, annotation_grids(self)))
