"""From a column's type, its table and the values in it to a verdict, with its reasons."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchog.annotation import ColumnAnnotation, Privacy, Verdict
from watchog.privacy.categories import (
    ALWAYS_PERSONAL,
    BOOKKEEPING,
    CATEGORIES,
    FREE_TEXT,
    MAY_HIDE_NAMES,
    MEDICAL,
    SOMETIMES_PERSONAL,
    USUALLY_PERSONAL,
)
from watchog.privacy.names import find_names
from watchog.privacy.people import MARKS, Floats, PeopleModel
from watchog.privacy.search import Finding, find_passwords, find_values
from watchog.privacy.words import words_of
from watchog.table import Table

_SURE_TYPE, _POSSIBLE_TYPE = 0.5, 0.15
# What the people model must give. These were chosen on validation tables.
_SURELY_PEOPLE, _POSSIBLY_PEOPLE = 0.45, 0.02
_ARGUABLE, _ARGUABLE_TEXT = 0.6, 0.2
_LIKELY_PEOPLE = 0.15
"""For bookkeeping, which says little itself, and an empty column, which is otherwise `unread`."""

_CATEGORY_OF = SOMETIMES_PERSONAL | ALWAYS_PERSONAL
_CREDENTIALS = {name for name, category in _CATEGORY_OF.items() if category == "credential"}


class _Ground(NamedTuple):
    """One reason to take a column for personal."""

    verdict: Verdict
    categories: list[str]
    reason: str


class _Evidence(NamedTuple):
    """The probabilities that bear on one column."""

    always: float
    usually: float
    sometimes: float
    free_text: float
    may_hide_names: float
    bookkeeping: float
    likeliest: int
    """Of the types that can be personal."""
    no: float
    arguable: float
    yes: float
    category: int


class Assessor:
    def __init__(self, types: Sequence[str], offered: Collection[str]) -> None:
        """`types` names the built-in model's probabilities, and `offered` the user's model's."""
        self._is_not_offered = np.array([name not in offered for name in types])
        self._types = list(types)
        self._people = PeopleModel(types)
        kinds = (
            ALWAYS_PERSONAL,
            USUALLY_PERSONAL,
            SOMETIMES_PERSONAL,
            FREE_TEXT,
            MAY_HIDE_NAMES,
            BOOKKEEPING,
        )
        self._kinds = np.array([[name in kind for kind in kinds] for name in types], float)
        self._is_medical = np.array([name in MEDICAL for name in types])
        self._can_be_personal = np.array([name in _CATEGORY_OF for name in types])

    def assess(
        self,
        tables: Sequence[Table],
        columns: Sequence[ColumnAnnotation],
        probabilities: Floats,
        has_values: NDArray[np.bool_],
        own_types: Mapping[str, bool],
    ) -> Iterator[tuple[Privacy, str | None]]:
        """Each column's privacy, and any type that its check digits prove.

        `own_types` says which of the user's types are personal.
        """
        if not columns:
            return
        tables = [table for table in tables if table.columns]
        probabilities, is_cleared = self._with_given_types(columns, probabilities, own_types)
        evidence = self._evidence(tables, probabilities)
        cells = chain.from_iterable(table.columns for table in tables)
        headers = chain.from_iterable(x.headers or [""] * len(x.columns) for x in tables)
        rows = zip(columns, evidence, cells, headers, has_values.tolist(), is_cleared, strict=True)
        for column, its, values, header, is_read, cleared in rows:
            if column.rule and column.privacy.verdict == "no" and not column.privacy.by_person:
                yield column.privacy, None
                continue
            findings = self._findings(values, header, its)
            if cleared or column.by_person:
                # Whoever named the column's type has seen what fills it, but not every cell.
                findings = [finding for finding in findings if not finding.fills_column]
            grounds = [] if cleared else self._from_types(column, its, is_read, own_types)
            if any(finding.is_sure for finding in findings):
                grounds = [ground for ground in grounds if ground.verdict == "yes"]
            grounds += [_from_values(finding, len(values)) for finding in findings]
            yield _privacy(column, grounds, is_read), findings[0].proved_type if findings else None

    def _findings(self, cells: list[str], header: str, its: _Evidence) -> list[Finding]:
        known = [self._types[its.likeliest]] * (its.always + its.sometimes >= _SURE_TYPE)
        findings = find_values(cells, header, known)
        if its.free_text + its.may_hide_names >= _SURE_TYPE > its.always:
            findings += find_names(cells, is_prose=its.free_text > its.may_hide_names)
        if not findings and _CREDENTIALS.isdisjoint(known) and its.bookkeeping < _SURE_TYPE:
            return find_passwords(cells, header)
        return findings

    def _with_given_types(
        self, columns: Sequence[ColumnAnnotation], given: Floats, own_types: Mapping[str, bool]
    ) -> tuple[Floats, list[bool]]:
        """A type from a person or a rule is certain, and clears a column that was mistaken."""
        probabilities, is_cleared = given.copy(), [False] * len(columns)
        for row, column in enumerate(columns):
            name = column.type
            if not (column.by_person or (column.rule and column.confidence == 1)):
                continue
            if name is None or name in self._types:
                # "None of these" rules out only the types that there were to choose from.
                others = given[row] * self._is_not_offered
                probabilities[row] = [name == x for x in self._types] if name else others
                before, now = np.stack([given[row], probabilities[row]]) @ self._can_be_personal
                is_cleared[row] = before >= _POSSIBLE_TYPE > now and name not in FREE_TEXT
            elif column.by_person and name in own_types:
                is_cleared[row] = not own_types[name]
        return probabilities, is_cleared

    def _evidence(self, tables: Sequence[Table], probabilities: Floats) -> Iterator[_Evidence]:
        marks, categories = self._people(tables, probabilities)
        # A drug or a diagnosis beside a patient's id is health data, however few labels show one.
        is_medical = probabilities @ self._is_medical >= _SURE_TYPE
        if is_medical.any():
            has_patient = [any("#patient" in words_of(x) for x in t.headers or ()) for t in tables]
            widths = [len(table.columns) for table in tables]
            marks[is_medical & np.repeat(has_patient, widths)] = [x == "yes" for x in MARKS]
        likeliest = (probabilities * self._can_be_personal).argmax(axis=1)
        fields = *(probabilities @ self._kinds).T, likeliest, *marks.T, categories
        return starmap(_Evidence, zip(*(field.tolist() for field in fields), strict=True))

    def _from_types(
        self, column: ColumnAnnotation, its: _Evidence, is_read: bool, own_types: Mapping[str, bool]
    ) -> list[_Ground]:
        grounds = [self._from_built_in_types(column, its, is_read)]
        if own_types:
            grounds.insert(0, _from_own_types(column, own_types))
        return [ground for ground in grounds if ground]

    def _from_built_in_types(
        self, column: ColumnAnnotation, its: _Evidence, is_read: bool
    ) -> _Ground | None:
        verdict: Verdict
        is_text = its.free_text >= _SURE_TYPE
        if its.always >= _SURE_TYPE or its.yes >= _SURELY_PEOPLE * max(its.yes + its.no, 0.5):
            verdict = "yes"
        elif (
            its.always >= _POSSIBLE_TYPE
            or its.always + its.usually >= _SURE_TYPE
            or its.yes
            >= (_POSSIBLY_PEOPLE if is_read and its.bookkeeping < _SURE_TYPE else _LIKELY_PEOPLE)
            or its.arguable >= (_ARGUABLE_TEXT if is_text else _ARGUABLE)
        ):
            verdict = "possible"
        else:
            return None

        name = self._types[its.likeliest]
        seems = "seems to describe people" if verdict == "yes" else "may describe people"
        if its.always + its.sometimes >= (_SURE_TYPE if name in SOMETIMES_PERSONAL else 0.1):
            reason = f"Its type is {name}" if column.type == name else f"Its type may be {name}"
            reason += "." if name in ALWAYS_PERSONAL else f", and here it {seems}."
            return _Ground(verdict, [_CATEGORY_OF[name]], reason)
        categories = list(CATEGORIES[its.category : its.category + 1])
        if is_text:
            return _Ground(verdict, categories, "It is free text, and may be by or about people.")
        return _Ground(verdict, categories, f"Going by its header and its table, it {seems}.")


def _from_own_types(column: ColumnAnnotation, is_personal: Mapping[str, bool]) -> _Ground | None:
    given = [x for x in (column.type, *column.broader, *(column.types or ())) if x]
    if name := next(filter(is_personal.get, given), None):
        reason = f"Its type is {name}, which is marked as personal."
        return _Ground("yes", column.privacy.categories, reason)
    doubted = [] if column.by_person else [x for x in column.candidates if is_personal.get(x.label)]
    if (share := sum(x.confidence for x in doubted)) >= _POSSIBLE_TYPE:
        reason = f"Its type may be {doubted[0].label}, which is marked as personal."
        return _Ground("yes" if share >= _SURE_TYPE else "possible", [], reason)
    return None


def _from_values(finding: Finding, n_read: int) -> _Ground:
    verb = ("holds" if finding.n_rows == 1 else "hold") if finding.is_sure else "may hold"
    reason = f"{finding.n_rows:,} of {n_read:,} row{'s' * (n_read != 1)} {verb} {finding.what}."
    return _Ground("yes" if finding.is_sure else "possible", [finding.category], reason)


def _privacy(column: ColumnAnnotation, grounds: list[_Ground], is_read: bool) -> Privacy:
    if column.privacy.by_person:
        return _as_answered(column.privacy, grounds)
    if ruled := column.privacy.reasons if column.rule else []:
        found = [x for ground in grounds for x in ground.categories]
        given = _Ground(column.privacy.verdict, column.privacy.categories or found, ruled[0])
        grounds = [given, *grounds] if column.by_person else [given]
    if not grounds:
        if column.data_type == "binary" and is_read:
            return Privacy("unread", [], ["It holds bytes, which are not looked into."])
        return Privacy("no") if is_read else Privacy("unread", [], ["It has no values to read."])
    categories = {category for ground in grounds for category in ground.categories}
    return Privacy(
        "yes" if any(ground.verdict == "yes" for ground in grounds) else "possible",
        [category for category in CATEGORIES if category in categories],
        [ground.reason for ground in sorted(grounds, key=lambda ground: ground.verdict != "yes")],
    )


def _as_answered(answer: Privacy, grounds: list[_Ground]) -> Privacy:
    """A person's verdict stands. What is sure to speak for a yes is still said."""
    found = [x for x in CATEGORIES if any(x in ground.categories for ground in grounds)]
    return Privacy(
        answer.verdict,
        answer.categories or (found if answer.verdict == "yes" else []),
        [*answer.reasons, *(ground.reason for ground in grounds if ground.verdict == "yes")],
        by_person=True,
    )
