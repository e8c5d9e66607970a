"""A loaded model that annotates tables."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from watchog.annotation import Annotation, Candidate, ColumnAnnotation, Privacy, RelationAnnotation
from watchog.errors import UsageError
from watchog.io import ReadOptions, Source, read_tables
from watchog.model.arrays import Bools, Floats, Ints, greatest
from watchog.model.data_types import Storage, storage_of
from watchog.model.first_row import settle_first_rows
from watchog.model.folder import BUILT_IN, MANIFEST, ModelFolder
from watchog.model.hierarchy import NO_TYPE, Hierarchy
from watchog.model.layout import candidate_pairs, in_batches
from watchog.model.scorer import Encoded, Scorer, built_in_scorer
from watchog.model.task import Label, Task
from watchog.privacy import Assessor
from watchog.table import PAGE, Table, is_missing

N_CANDIDATES = 3
_DECIMALS = 4
_MOST_THREADS = 3
"""About a third of the work holds the interpreter's lock, so more would only wait for it."""


class Override(Protocol):
    """Answers that replace the model's: the user's rules, or people's corrections."""

    @property
    def new_types(self) -> list[Label]: ...

    def apply(self, annotation: Annotation) -> Annotation: ...


class Annotator:
    """A loaded model. Keep one to annotate many tables, from any number of threads."""

    def __init__(self, folder: ModelFolder, *, threads: int | None = None) -> None:
        folder.require_labels()
        self.scorer = Scorer(folder, threads)
        self.folder, self.tasks, self._threads = folder, folder.tasks, threads
        self._types = self.tasks.get("types", Task([]))
        # Privacy is judged from the built-in types, so a model with others has that one beside it.
        built_in = _built_in_types()
        has_its_types = self._types.names == [x.name for x in built_in]
        is_enough = has_its_types and not self._types.multi_label
        self._privacy_scorer = self.scorer if is_enough else built_in_scorer()
        self._assessor = Assessor(self._privacy_scorer.tasks["types"].names, self._types.names)
        inherited = {label.name for label in built_in if label.personal}
        own = (x for x in self._types.labels if x.personal and x.name not in inherited)
        self._own_personal_types = {label.name: True for label in own}

    @classmethod
    def load(cls, path: str | Path | None = None, *, threads: int | None = None) -> Self:
        """Open a model folder, or by default the built-in model."""
        return cls(ModelFolder.read(path), threads=threads)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model folder. `overwrite` replaces a model there, and leaves other files."""
        self.folder.write(path, overwrite=overwrite)

    def annotate(
        self,
        source: Source,
        *,
        headers: bool = True,
        options: ReadOptions | None = None,
        overrides: Sequence[Override] = (),
    ) -> Annotation:
        """Annotate a source that holds one table: a path, a data frame or a `Table`."""
        tables = read_tables(source, options)
        table = next(tables, None)
        if table is None or next(tables, None) is not None:
            raise UsageError(
                "This source does not hold exactly one table: "
                "use Annotator.annotate_tables(read_tables(source))."
            )
        return self._annotate_batch([table], headers, overrides)[0]

    def annotate_tables(
        self, tables: Iterable[Table], *, headers: bool = True, overrides: Sequence[Override] = ()
    ) -> Iterator[Annotation]:
        """Annotate tables in order. With `headers=False`, the model does not see their headers.

        `overrides` replace the model's answers, and a later one outranks an earlier one.
        """
        work = partial(self._annotate_batch, headers=headers, overrides=overrides)
        threads = min(self._threads or os.process_cpu_count() or 1, _MOST_THREADS)
        batches = in_batches(tables)
        with ThreadPoolExecutor(threads) as pool:
            done = (
                pool.map(work, batches, buffersize=threads) if threads > 1 else map(work, batches)
            )
            for annotations in done:
                yield from annotations

    def _annotate_batch(
        self, tables: list[Table], headers: bool, overrides: Sequence[Override]
    ) -> list[Annotation]:
        tables = settle_first_rows(tables, self.scorer if self.folder.is_built_in else None)
        seen = tables if headers else [table.without_headers() for table in tables]
        encoded = self.scorer.encode(seen)
        has_values, header_only = what_rows_have(seen)
        own = type_probabilities(self.scorer, encoded, header_only)
        ranking = self._ranked_types(own, has_values, header_only)
        columns = self._columns(tables, encoded, ranking)
        relations = self._relations(encoded, has_values)
        annotations = list(map(Annotation, tables, columns, relations, strict=True))
        made = [label for override in overrides for label in override.new_types]
        if overrides:
            annotations = [self._overridden(each, overrides, made) for each in annotations]

        if (scorer := self._privacy_scorer) is not self.scorer:
            own = type_probabilities(scorer, scorer.encode(seen), header_only)
        is_column = encoded.layout.column != PAGE
        verdicts = self._assessor.assess(
            seen,
            [column for annotation in annotations for column in annotation.columns],
            own[is_column],
            has_values[is_column],
            {label.name: label.personal for label in made} | self._own_personal_types,
        )
        return [
            Annotation(x.table, [self._judged(y, *next(verdicts)) for y in x.columns], x.relations)
            for x in annotations
        ]

    def _judged(
        self, column: ColumnAnnotation, privacy: Privacy, proved_type: str | None
    ) -> ColumnAnnotation:
        """Check digits over a whole column outweigh the model, though not a person or a rule."""
        broader = self._types.hierarchy.broader
        if proved_type in broader and not (
            column.by_person or column.rule or column.is_a(proved_type)
        ):
            column = replace(column.with_type(proved_type), broader=[*broader[proved_type]])
        return replace(column, privacy=privacy)

    def _overridden(
        self, annotation: Annotation, overrides: Sequence[Override], made: list[Label]
    ) -> Annotation:
        """With the overrides' answers, and with what follows from each type that they give."""
        for override in overrides:
            annotation = override.apply(annotation)

        def completed(column: ColumnAnnotation) -> ColumnAnnotation:
            hierarchy = _hierarchy(*made, *_built_in_types(), *self._types.labels)
            broader = [*hierarchy.broader.get(column.type or "", ())]
            data_type, format_ = _storage(annotation.table, column.index, [column.type, *broader])
            return replace(column, broader=broader, data_type=data_type, format=format_)

        columns = [completed(x) if x.by_person or x.rule else x for x in annotation.columns]
        return replace(annotation, columns=columns)

    def _columns(
        self, tables: list[Table], encoded: Encoded, ranking: tuple[Floats, Ints, list[int]]
    ) -> list[list[ColumnAnnotation]]:
        task, layout = self._types, encoded.layout
        names, broader = task.names, task.hierarchy.broader
        totals, ranked, n_named = ranking
        best = np.take_along_axis(totals, ranked, axis=1).round(_DECIMALS).tolist()

        columns: list[list[ColumnAnnotation]] = [[] for _ in tables]
        rows = zip(layout.table.tolist(), layout.column.tolist(), ranked.tolist(), strict=True)
        for row, (table, index, labels) in enumerate(rows):
            if index == PAGE:
                continue
            shown = labels[: max(N_CANDIDATES, n_named[row])]
            candidates = [Candidate(names[i], p) for i, p in zip(shown, best[row], strict=False)]
            headers = tables[table].headers
            type_ = candidates[0].label if n_named[row] else None
            ancestors = [*broader[type_]] if type_ else []
            data_type, format_ = _storage(tables[table], index, [type_, *ancestors])
            columns[table].append(
                ColumnAnnotation(
                    index,
                    header=None if headers is None else headers[index],
                    type=type_,
                    confidence=candidates[0].confidence if candidates else 0.0,
                    candidates=candidates,
                    types=[names[i] for i in shown[: n_named[row]]] if task.multi_label else None,
                    broader=ancestors,
                    data_type=data_type,
                    format=format_,
                )
            )
        return columns

    def _ranked_types(
        self, own: Floats, has_values: Bools, header_only: Bools
    ) -> tuple[Floats, Ints, list[int]]:
        """For each row: each type's confidence, the candidates, and how many of those are sure."""
        task, n_rows = self._types, len(own)
        if not task.labels:
            return own, np.zeros((n_rows, 0), np.int64), [0] * n_rows
        threshold = np.where(has_values, task.calibration.threshold, np.inf)
        if task.header_only:
            threshold[header_only] = task.header_only.threshold
        if task.multi_label:
            n_named = (own >= threshold[:, None]).sum(axis=1).tolist()
            return own, np.argsort(-own, axis=1)[:, : max(N_CANDIDATES, *n_named)], n_named

        totals = task.hierarchy.totals(own)
        chosen = task.hierarchy.choose(own, totals, threshold)
        # The answer comes first. Its ancestors are likelier still, but are no rivals to it.
        merit = totals - 2 * task.hierarchy.is_broader[chosen]
        merit[np.arange(n_rows), chosen] += chosen != NO_TYPE
        ranked = greatest(merit, N_CANDIDATES)
        return totals, ranked, (chosen != NO_TYPE).astype(int).tolist()

    def _relations(self, encoded: Encoded, has_values: Bools) -> list[list[RelationAnnotation]]:
        layout, task = encoded.layout, self.tasks.get("relations")
        relations: list[list[RelationAnnotation]] = [[] for _ in layout.sizes]
        if task is None:
            return relations
        subjects, objects = candidate_pairs(layout, has_values, self.scorer.subjects(encoded))
        confidences = self.scorer.relations(encoded, subjects, objects)
        pairs, labels = np.nonzero(confidences >= task.calibration.threshold)
        seen = set()
        for index in np.argsort(-confidences[pairs, labels], kind="stable"):
            pair, label = pairs[index], labels[index]
            subject, object_ = subjects[pair], objects[pair]
            # Of the answers that exclude each other, such as two directions, keep the likeliest.
            key = (min(subject, object_), max(subject, object_), label * task.multi_label)
            if key not in seen:
                seen.add(key)
                relations[layout.table[subject]].append(
                    RelationAnnotation(
                        int(layout.column[subject]),
                        int(layout.column[object_]),
                        task.labels[label].name,
                        round(float(confidences[pair, label]), _DECIMALS),
                    )
                )
        return [sorted(found) for found in relations]


def type_probabilities(scorer: Scorer, encoded: Encoded, header_only: Bools) -> Floats:
    """For each row, each type's probability without those of its narrower types."""
    if "types" not in scorer.tasks:
        return np.zeros((len(encoded.layout), 0))
    own = scorer.types(encoded)
    if scorer.tasks["types"].header_only and header_only.any():
        own[header_only] = scorer.types_from_headers(encoded, np.flatnonzero(header_only))
    return own


@cache
def _built_in_types() -> list[Label]:
    return Task.from_json(json.loads((BUILT_IN / MANIFEST).read_bytes())["tasks"]["types"]).labels


@lru_cache(maxsize=8)
def _hierarchy(*labels: Label) -> Hierarchy:
    return Hierarchy({label.name: label.parent for label in labels})


def _storage(table: Table, index: int, types: list[str | None]) -> Storage:
    declared = table.declared_types[index] if table.declared_types else ""
    return storage_of(table.columns[index], declared, types)


def what_rows_have(tables: list[Table]) -> tuple[Bools, Bools]:
    """For each row of the tables' layout: whether it has values, and whether only a header."""
    rows = (cells for x in tables for cells in ([x.context.page_title], *x.columns))
    headers = (header for x in tables for header in ("", *(x.headers or [""] * len(x.columns))))
    has_values = np.array([not all(map(is_missing, cells)) for cells in rows])
    return has_values, ~has_values & np.array(list(map(bool, headers)))
