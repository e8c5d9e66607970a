"""From what is known of a column to its verdict."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from watchog.annotation import ColumnAnnotation, Privacy
from watchog.privacy.categories import ALWAYS_PERSONAL, SOMETIMES_PERSONAL
from watchog.table import Table

_SURE, _POSSIBLE = 0.5, 0.1


class Assessor:
    def __init__(self, types: Sequence[str]) -> None:
        """`types` names the built-in model's probabilities."""
        self._types = list(types)
        self._is_always = np.array([name in ALWAYS_PERSONAL for name in types])
        self._is_sometimes = np.array([name in SOMETIMES_PERSONAL for name in types])

    def assess(
        self,
        tables: Sequence[Table],
        columns: Sequence[ColumnAnnotation],
        probabilities: NDArray[np.floating],
        has_values: NDArray[np.bool_],
        is_personal: Mapping[str, bool],
    ) -> Iterator[Privacy]:
        """The verdict of each column of the tables. `is_personal` is for the user's own types."""
        for column, own, is_read in zip(columns, probabilities, has_values, strict=True):
            if column.by_person:
                own = np.array([name == column.type for name in self._types], float)
            weighted = own * (self._is_always | self._is_sometimes)
            name = self._types[weighted.argmax()]
            categories = [(SOMETIMES_PERSONAL | ALWAYS_PERSONAL).get(name, "")]
            if column.type not in self._types and is_personal.get(column.type or ""):
                yield Privacy("yes", [], [f"Its type is {column.type}."])
            elif own @ self._is_always >= _SURE:
                yield Privacy("yes", categories, [f"Its type is {name}."])
            elif weighted.sum() >= _POSSIBLE:
                yield Privacy("possible", categories, [f"Its type may be {name}."])
            else:
                yield Privacy("no" if is_read else "unread")
