"""The relations, kinds of entity and queries that labelling goes by."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from watchog.errors import UsageError

DATA = Path(__file__).parent / "data"
PAGE_SUBJECT = "PAGE"
"""Stands in a query for the page's subject, in place of a header pattern."""


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of entity, known by its types in a graph, its name or its page's first sentence."""

    types: str = ""
    names: str = ""
    intro: str = ""
    within: str = ""
    stand_ins: str = ""
    """Articles that cells link to in place of the entity. A group captures the entity's title."""


@dataclass(frozen=True, kw_only=True)
class RelationSpec:
    subject: str = ""
    object: str = ""
    value: str = ""
    """For a relation to a literal: date, year or count."""
    paths: list[str] = field(default_factory=list)
    check: str = ""
    """The end whose kind must be known, since DBpedia and Wikidata share the property."""
    symmetric: bool = False
    released_as: str = ""
    """The relation's name in the paper's release, where that is not its first path."""


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """Tests of a pair of columns and its context. An empty one is not applied."""

    title: str = ""
    intro: str = ""
    section: str = ""
    header: str = ""
    cells: str = ""
    subject_kind: str = ""
    object_kind: str = ""


@dataclass(frozen=True, kw_only=True)
class Query(Conditions):
    name: str
    relation: str
    subject: str
    object: str
    unless: Conditions = Conditions()
    ticked: str = ""
    nearest: str = ""
    object_is: str = ""
    first: bool = False


@dataclass(frozen=True)
class Rules:
    kinds: dict[str, Kind]
    relations: dict[str, RelationSpec]
    queries: list[Query]

    @cached_property
    def literal_relations(self) -> frozenset[str]:
        return frozenset(name for name, spec in self.relations.items() if spec.value)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"The pattern {pattern!r:.80} is not valid: {error.msg}.") from error
