"""One table, as the catalogue's writers take it."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from watchog.scan.items import Item, Result


class Entry(NamedTuple):
    """It leaves out a result's `skipped`, whose phrases may quote the file."""

    id: str
    item: Item
    n_rows: int | None
    columns: list[dict[str, Any]]
    relations: list[dict[str, Any]]
    samples: list[list[str]] | None
    dialect: dict[str, Any] | None

    @classmethod
    def of(cls, item: Item, result: Result) -> Self:
        line = json.loads(result.line)
        return cls(
            result.id,
            item,
            line["n_rows"],
            line["columns"],
            line["relations"],
            json.loads(result.samples) if result.samples else None,
            json.loads(result.dialect) if result.dialect else None,
        )


Writer = Callable[[Entry], None]


def types_of(column: dict[str, Any]) -> list[str]:
    """None, one, or from a multi-label model several."""
    return column.get("types") or ([column["type"]] if column["type"] else [])
