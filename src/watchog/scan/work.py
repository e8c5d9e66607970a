"""What a worker does: items in, and for each of their tables a result to store."""

import hashlib
import json
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple
from zlib import crc32

from watchog import __version__
from watchog.annotation import Annotation
from watchog.catalogue.joins import Sketch
from watchog.engines import keep_alive
from watchog.errors import MissingExtra, NotRead, WatchogError, first_line
from watchog.io import ReadOptions
from watchog.io.sources import Item, Location, Unreachable
from watchog.io.sources.local import DATABASE_SUFFIXES
from watchog.labels import Corrections
from watchog.labels.rules import Rules
from watchog.model import layout
from watchog.model.folder import ModelFolder
from watchog.model.task import Label
from watchog.scan.dialect import describe_dialect
from watchog.scan.sketches import encrypted
from watchog.table import Table, present_values

if TYPE_CHECKING:
    from watchog.model.annotator import Annotator

_N_SAMPLES = 3
_SAMPLE_CHARACTERS = 60


class Result(NamedTuple):
    """What is stored of one table. Each field is a column of the state's `results`."""

    id: str
    line: str
    """As `watchog annotate --format json` prints it."""
    samples: str | None
    """JSON: a few values of each column, if they were asked for."""
    dialect: str | None
    """JSON: how a delimited file is laid out, if schemas were asked for."""
    facts: str | None = None
    """JSON: what its source declares of it, as fields of `Entry`."""
    sketch: bytes | None = None
    """What joins are found from, encrypted."""


@dataclass(slots=True)
class Outcome:
    """What came of one item."""

    item: Item
    results: list[Result] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)
    """The item, or each of its parts, that was passed over, with the reason."""
    is_reached: bool = True
    """False where a failure says nothing about the content, so earlier results still stand."""
    is_final: bool = True
    """False where the next scan may get further, though the item is unchanged."""

    @classmethod
    def of_crash(cls, item: Item, cause: str) -> Outcome:
        outcome = cls(item)
        outcome.note(Unreachable(f"Cannot read {item.name}: {cause}."))
        return outcome

    def note(self, error: WatchogError) -> None:
        if isinstance(error, NotRead):
            self.unread.append((error.source, error.reason))
            if isinstance(error.__context__, MissingExtra):
                self.is_reached = self.is_final = False
            return
        self.errors.append(str(error))
        self.is_final = False
        # A database file or a data set that cannot be read is more often in use than damaged.
        may_be_in_use = self.item.data_set or self.item.key.endswith(DATABASE_SUFFIXES)
        if (
            may_be_in_use
            or isinstance(error, Unreachable)
            or isinstance(error.__context__, OSError)
        ):
            self.is_reached = False


@dataclass(kw_only=True)
class Job:
    """A scan's settings, sent once to every worker, which calls it with each batch.

    It carries the model itself, so a cluster's nodes need no copy of its folder.
    """

    locations: dict[str, Location] = field(repr=False)
    model: ModelFolder = field(repr=False)
    corrections: Corrections
    rules: Rules
    options: ReadOptions
    headers: bool
    samples: bool
    schemas: bool
    sketch_key: bytes = field(default=b"", repr=False)
    """The scan folder's, which is known once that is open."""

    def __call__(self, items: list[Item]) -> list[Outcome]:
        """The tables of all the items are one stream, which is cut into the model's batches."""
        annotator = self._annotator  # Loaded before any file's timeout starts.
        outcomes = {item.key: Outcome(item) for item in items}
        waiting: deque[tuple[Outcome, Table, dict[str, Any] | None]] = deque()

        def tables() -> Iterator[Table]:
            for source, group in groupby(items, key=lambda item: item.source):
                location = self.locations[source]
                for item in location.prefetching(list(group)):
                    for table, dialect in self._read(location, outcomes[item.key]):
                        waiting.append((outcomes[item.key], table, dialect))
                        yield table

        # Reading and annotating take turns: every core has a worker, so overlap would only cost.
        for batch in layout.in_batches(tables()):
            keep_alive()
            for annotation in annotator.annotate_tables(
                batch, headers=self.headers, overrides=[self.rules, self.corrections]
            ):
                outcome, table, dialect = waiting.popleft()
                outcome.results.append(self.result_of(outcome.item, table, annotation, dialect))
        return list(outcomes.values())

    def result_of(
        self, item: Item, table: Table, annotation: Annotation, dialect: dict[str, Any] | None
    ) -> Result:
        """What is stored of a table, given the table as it was read and its annotation."""
        has_header = annotation.table.headers is not None
        # The table as it was read has no doubted first row among its cells.
        samples = list(map(_samples, table.columns)) if self.samples else None
        return Result(
            annotation.id,
            json.dumps(annotation.to_dict()),
            None if samples is None else json.dumps(samples),
            json.dumps(dialect | {"header": has_header}) if dialect else None,
            json.dumps(self._facts(item, annotation.table)),
            encrypted(Sketch.of(annotation), self.sketch_key),
        )

    def fingerprint(self) -> list[object]:
        """Everything that bears on every table's result."""
        model = [
            self.model.encoder,
            {name: asdict(task) for name, task in self.model.tasks.items()},
            {name: crc32(content) for name, content in self.model.files.items()},
        ]
        reading = asdict(self.options) | {"time_limit": None}
        return [
            __version__,
            self.sketch_key.hex(),
            model,
            reading,
            asdict(self.rules),
            self.headers,
            self.samples,
            self.schemas,
        ]

    def types(self) -> dict[str, Label]:
        """The model's types, and those that people and their rules made."""
        known = self.model.tasks["types"].labels if "types" in self.model.tasks else []
        return {x.name: x for x in [*self.rules.new_types, *known, *self.corrections.new_types]}

    def _facts(self, item: Item, table: Table) -> dict[str, Any]:
        schema = None
        if self.locations[item.source].is_database:
            schema = item.detail[0]
        elif table.declared_types and item.key.endswith(DATABASE_SUFFIXES):
            part = table.id.removeprefix(item.name).removeprefix("#")
            schema = part.removesuffix(table.name).removesuffix(".") or "main"
        return {
            "name": table.name,
            "schema": schema,
            "declared_types": table.declared_types or (),
            "comments": table.comments or (),
            "primary_key": table.primary_key,
        }

    @cached_property
    def _annotator(self) -> Annotator:
        from watchog.model.annotator import Annotator

        return Annotator(self.model, threads=1)

    def _read(
        self, location: Location, outcome: Outcome
    ) -> Iterator[tuple[Table, dict[str, Any] | None]]:
        """An item's tables, each with its dialect. Failures go to `outcome`."""
        item = outcome.item
        keep_alive()
        try:
            for table in location.read(item, self.options, outcome.note):
                keep_alive()
                is_described = self.schemas and table.id == item.name
                dialect = (
                    describe_dialect(location, item, table, self.options) if is_described else None
                )
                yield table, dialect
        except Exception as error:
            # Whatever a reader did not foresee is this item's failure, and no other's. Its
            # message may quote a cell.
            cause = (
                first_line(error)
                if isinstance(error, WatchogError)
                else f"its reader failed ({type(error).__name__})"
            )
            outcome.note(WatchogError(f"Cannot read {item.name}: {cause.rstrip('.')}."))


def _samples(column: list[str]) -> list[str]:
    values = list(dict.fromkeys(present_values(column)))
    return [value[:_SAMPLE_CHARACTERS] for value in values[:_N_SAMPLES]]


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
