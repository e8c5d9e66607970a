"""Labels for unlabelled tables, from their headers, checked against their values."""

import random
import re
import unicodedata
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations
from typing import Any

from recipe.graph import Graph
from recipe.labels import fitting_relations, with_types
from recipe.shapes import has_shape, is_within
from recipe.vocabulary import read_toml
from watchog.table import Relation, Table, present_values

_RULES = "data/header_rules.toml"


@cache
def header_words(header: str) -> str:
    """A header as the rules read it: `unitPrice (%)` is `unit price percent`."""
    text = unicodedata.normalize("NFKC", header).replace("(s)", "")
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-z]{3})(?=\d)", " ", text).lower()
    return " ".join(re.findall(r"[^\W_]+", text.replace("%", " percent ").replace("#", " no ")))


def label_from_headers(table: Table, source: str, graph: Graph) -> Table:
    guesses = {i: guess_types(table, i, source, graph) for i in range(len(table.columns))}
    return relate_from_headers(with_types(table, guesses), source)


def guess_types(table: Table, index: int, source: str, graph: Graph) -> list[str]:
    """The types that a column may have: none, where the rules cannot tell."""
    values = present_values(table.columns[index])
    if len(values) < 2 or table.headers is None:
        return []
    headers = [header_words(header) for header in table.headers]
    if source != "wikipedia":
        return _apply_rules(headers.pop(index), headers, values, source, graph)

    voted, share = graph.vote(values)
    values = [re.sub(r" \([^()]*\)$", "", value) for value in values]
    types = _apply_rules(headers.pop(index), headers, values, source, graph)
    if voted and not types and share >= 0.5 and has_shape(values, "work"):
        return [voted]
    # The graph calls every brand a company, so it cannot settle that question.
    if voted in types:
        return types if "brand" in types else [voted]
    # A solo artist is a person too, so that is no contradiction.
    return types if voted is None or types == ["music_artist"] else []


def _apply_rules(
    header: str, others: list[str], values: list[str], source: str, graph: Graph
) -> list[str]:
    for rule in _rules_for(header, source):
        if (
            has_shape(values, rule["shape"])
            and len(set(values)) >= rule.get("distinct", 1)
            and ("within" not in rule or is_within(values, *rule["within"]))
            and ("beside" not in rule or any(re.search(rule["beside"], h) for h in others))
            and ("names" not in rule or graph.names_people(values))
        ):
            return str(rule["types"]).split()
    return []


@cache
def _rules_for(header: str, source: str) -> list[dict[str, Any]]:
    return [rule for pattern, rule in _compiled_rules(source) if pattern.search(header)]


@cache
def _compiled_rules(source: str) -> list[tuple[re.Pattern[str], dict[str, Any]]]:
    return [
        (re.compile(rf"\b(?:{rule['header']})(?: \d+)?$" if "header" in rule else ""), rule)
        for rule in read_toml(_RULES)["rules"]
        if rule.get("only", source) == source
    ]


def settle_type(table: Table, index: int, label: str) -> list[str]:
    """What a label comes to, among itself and its descendants: nothing, if no rule can tell."""
    header = header_words(table.headers[index]) if table.headers else ""
    for rule in read_toml(_RULES)["narrowing"]:
        if (
            rule["label"] == label
            and re.search(rule.get("header", ""), header)
            and has_shape(present_values(table.columns[index]), rule.get("shape", "text"))
        ):
            return str(rule["types"]).split()
    return []


def relate_from_headers(table: Table, source: str) -> Table:
    """Add the relations that the types and headers of a table's columns make evident."""
    headers = [header_words(header) for header in table.headers or []]
    fitting: dict[str, list[tuple[int, int]]] = {}
    for pair in permutations(table.types, 2):
        for relation in fitting_relations(table, *pair):
            fitting.setdefault(relation, []).append(pair)

    relations: dict[frozenset[int], Relation] = {}
    for rule in read_toml(_RULES)["pairs"]:
        if rule["relation"] not in fitting or rule.get("only", source) != source:
            continue
        if "unless" in rule and any(re.match(rule["unless"], header) for header in headers):
            continue
        pairs = [
            (subject, object_)
            for subject, object_ in fitting[rule["relation"]]
            if re.fullmatch(rule.get("subject", ".*"), headers[subject])
            and re.fullmatch(rule.get("object", ".*"), headers[object_])
            and has_shape(present_values(table.columns[subject]), rule.get("subject_shape", "text"))
        ]
        if len(pairs) == 1:
            relations.setdefault(frozenset(pairs[0]), Relation(*pairs[0], rule["relation"]))
    return replace(table, relations=list(relations.values()))


def with_unrelated(table: Table, rng: random.Random) -> Table:
    """List as unrelated some pairs of columns whose types or headers rule out every relation."""
    signs = read_toml(_RULES)["signs"]
    headers = [header_words(header) for header in table.headers or []]
    related = {frozenset(relation[:2]) for relation in table.relations}

    def is_ruled_out(relation: str, *pair: int) -> bool:
        return (
            bool(headers)
            and relation in signs
            and all(headers[i] and not re.search(signs[relation], headers[i]) for i in pair)
        )

    by_types, by_headers = [], []
    for a, b in combinations(sorted(table.types), 2):
        fitting = fitting_relations(table, a, b) + fitting_relations(table, b, a)
        if not fitting:
            by_types.append((a, b))
        elif {a, b} not in related and all(is_ruled_out(name, a, b) for name in fitting):
            by_headers.append((a, b))
    most = len(table.types)
    sample = [rng.sample(pairs, min(len(pairs), most)) for pairs in (by_headers, by_types)]
    return replace(table, unrelated=sample[0] + sample[1])
