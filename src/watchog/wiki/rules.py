"""The relations, kinds of entity and queries that labelling goes by."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from watchog.errors import UsageError
from watchog.wiki.inputs import StrPath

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
    is_built_in: bool = False
    """The built-in queries read English."""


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


RULES_VERSION = 1

_PATTERNS = {
    *("title", "intro", "section", "header", "cells", "subject", "object", "ticked"),
    *("types", "names", "stand_ins"),
}
_FIELD_TYPES = {"paths": list, "symmetric": bool, "first": bool, "unless": dict}
_CHOICES = {
    "nearest": ("subject", "object"),
    "object_is": ("next", "previous"),
    "check": ("subject", "object"),
    "value": ("date", "year", "count"),
}


def load_rules(paths: Iterable[StrPath] = ()) -> Rules:
    """The built-in rules, and those of `paths`. An entry replaces an earlier one of its name."""
    terms: dict[str, str] = {}
    kinds: dict[str, Kind] = {}
    relations: dict[str, RelationSpec] = {}
    queries: dict[tuple[str, str], Query] = {}
    for path in [DATA / "relations.toml", DATA / "queries.toml", *map(Path, paths)]:
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            _check_document(document)
            # Compiling the built-in patterns is slow, and most runs need few of them.
            if not (is_built_in := path.parent == DATA):
                _check_patterns(document)
            for name, pattern in document.get("terms", {}).items():
                terms[name] = _expand(pattern, terms)
            for name, entry in document.get("kinds", {}).items():
                kinds[name] = _build(Kind, name, entry, terms)
            for name, entry in document.get("relations", {}).items():
                relations[name] = _build(RelationSpec, name, entry, terms)
            for relation, entries in document.get("queries", {}).items():
                relations.setdefault(relation, RelationSpec())
                for name, entry in entries.items():
                    query = _build(Query, name, entry, terms, name=name, relation=relation)
                    queries[relation, name] = replace(query, is_built_in=is_built_in)
            rules = Rules(kinds, relations, list(queries.values()))
            _check_names(rules)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise UsageError(f"Cannot use the queries in {path}: {cause}.") from error
    return rules


def _check_document(document: dict[str, Any]) -> None:
    if document.pop("version", 1) not in range(1, RULES_VERSION + 1):
        raise ValueError("its version needs a newer Watchog")
    for name, section in document.items():
        if name not in ("terms", "kinds", "relations", "queries"):
            raise ValueError(f"'{name}' is none of terms, kinds, relations and queries")
        expected = str if name == "terms" else dict
        if not isinstance(section, dict) or not all(type(v) is expected for v in section.values()):
            raise ValueError(
                f"each entry of '{name}' must be a {'pattern' if expected is str else 'table'}"
            )


def _build[T](cls: type[T], label: str, entry: Any, terms: dict[str, str], /, **given: str) -> T:
    if not isinstance(entry, dict):
        raise ValueError(f"'{label}' must be a table")
    values: dict[str, Any] = dict(given)
    for key, value in entry.items():
        expected = _FIELD_TYPES.get(key, str)
        if type(value) is not expected:
            raise ValueError(f"'{key}' of '{label}' must be a {expected.__name__}")
        if key in _CHOICES and value not in _CHOICES[key]:
            raise ValueError(f"'{key}' of '{label}' must be one of {', '.join(_CHOICES[key])}")
        if key == "unless":
            values[key] = _build(Conditions, label, value, terms)
        else:
            values[key] = _expand(str(value), terms) if key in _PATTERNS else value
    try:
        return cls(**values)
    except TypeError as error:
        raise ValueError(f"'{label}' {str(error).partition('() ')[2]}") from error


def _expand(pattern: str, terms: dict[str, str]) -> str:
    try:
        return re.sub(r"(?<!\\)@(\w+)", lambda match: f"(?:{terms[match[1]]})", pattern)
    except KeyError as error:
        raise ValueError(f"no term is named {error}") from error


def _check_patterns(table: dict[str, Any], are_terms: bool = False) -> None:
    for key, value in table.items():
        if isinstance(value, dict):
            _check_patterns(value, key == "terms")
        # DuckDB runs `names`, and checks it in its own dialect.
        elif isinstance(value, str) and (are_terms or key in _PATTERNS - {"names"}):
            try:
                re.compile(f"(?:{value})")
            except re.error as error:
                raise ValueError(f"the pattern {value!r:.80} is not valid ({error.msg})") from error


def _check_names(rules: Rules) -> None:
    used = [kind.within for kind in rules.kinds.values()]
    for name, spec in rules.relations.items():
        used += [spec.subject, spec.object]
        if not all(isinstance(path, str) and path.count("/") <= 1 for path in spec.paths):
            raise ValueError(f"each path of '{name}' must be a text of one or two steps")
    for query in rules.queries:
        for conditions in (query, query.unless):
            used += [*conditions.subject_kind.split("|"), *conditions.object_kind.split("|")]
    if unknown := set(used) - set(rules.kinds) - {""}:
        raise ValueError(f"no kind is named '{min(unknown)}'")
