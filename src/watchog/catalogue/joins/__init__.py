"""How tables connect: the foreign keys that databases declare, and those inferred from sketches."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import merge
from itertools import count, groupby
from operator import attrgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from watchog.catalogue.entries import Join
from watchog.catalogue.joins.columns import ColumnStore
from watchog.catalogue.joins.disk import Scratch
from watchog.catalogue.joins.inference import inferred
from watchog.catalogue.joins.references import (
    Heading,
    Headings,
    Reference,
    answered_references,
    reference,
)
from watchog.catalogue.joins.sketch import Sketch
from watchog.labels.answers import Answer

__all__ = ["Joins", "Sketch"]

_TABLE = attrgetter("table")


class Joins:
    """The declared and confirmed joins, and for each other column its likeliest key, if any.

    `add` every table, then iterate, as often as needed. Until `close`, what is known of the tables
    is in nameless files in `folder`.
    """

    def __init__(self, answers: Sequence[Answer] = (), folder: Path | None = None) -> None:
        self._answers, self._scratch = answers, Scratch(folder)
        self._columns, self._tables = ColumnStore(self._scratch), Headings()

    def add(self, id_: str, place: str, sketch: Sketch) -> None:
        """`place` is a path or a URL with any `#part`: the same however the source was typed."""
        self._columns.add(place, sketch)
        self._tables.add(Heading(id_, place, sketch.name, sketch.headers), sketch.foreign_keys)

    def close(self) -> None:
        self._scratch.close()
        self._tables.close()

    def __iter__(self) -> Iterator[Join]:
        numbers, declared = count(1), self._tables.declared_references()
        references = merge(self._answered, declared, self._inferred_references(), key=_TABLE)
        for table, of_table in groupby(references, _TABLE):
            id_, *_, headers = self._tables[table]
            for x, number in zip(_standing(list(of_table)), numbers, strict=False):
                to_table = None if x.to_table is None else x.to_table + 1
                for own, key, header in zip(x.positions, x.to_positions, x.to_headers, strict=True):
                    yield Join(
                        *(number, table + 1, id_, own, headers[own]),
                        *(to_table, x.to_table_id, key, header),
                        *(x.declared, x.confidence, x.by_person),
                    )

    @cached_property
    def _answered(self) -> list[Reference]:
        return sorted(answered_references(self._tables, self._answers), key=_TABLE)

    @cached_property
    def _inferred(self) -> NDArray[np.void]:
        return inferred(self._columns, self._scratch)

    def _inferred_references(self) -> Iterator[Reference]:
        for join in self._inferred:
            (_, table, position), (_, to_table, key), confidence = join.item()
            found = reference(self._tables, table, (position,), to_table, (key,))
            yield found._replace(confidence=confidence)


def _standing(references: list[Reference]) -> list[Reference]:
    """Of one table's, in order. A declaration overrules an answer, and either the model."""
    known = {x[:4]: x for x in references if x.declared or x.by_person}
    standing = [x for x in known.values() if x.confidence]
    settled = {position for x in standing for position in x.positions}
    standing += (x for x in references if x[:4] not in known and x.positions[0] not in settled)
    return sorted(standing, key=attrgetter("positions"))
