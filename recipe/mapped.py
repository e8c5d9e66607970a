"""Labelled data sets, with their labels carried over to the vocabulary."""

import re
from dataclasses import replace
from functools import cache

from recipe.graph import Graph
from recipe.headers import guess_types, relate_from_headers, settle_type
from recipe.labels import fitting_relations, with_types
from recipe.shapes import has_shape
from recipe.vocabulary import descendants, read_toml
from watchog.table import OTHER, PAGE, Relation, Table, present_values

_MAPS = "data/label_maps.toml"


def map_labels(table: Table, source: str) -> Table:
    """Translate a table's labels through `label_maps.toml`, dropping those that have no entry."""

    def look_up(section: str, label: str) -> list[str]:
        entries = read_toml(_MAPS)[section].get(source, {})
        return str(entries.get(_bare(label), "")).split()

    pairs = [relation for relation in table.relations if PAGE not in relation[:2]]
    stated = [(0, look_up("subject_types", table.id.removeprefix(f"{source}:").split("_")[0]))]
    stated += [(object_, look_up("object_types", label)) for _, object_, label in pairs]
    stated += [(i, look_up("types", label)) for i in table.types for label in table.types[i]]
    typed = with_types(table, {i: n for i, n in stated if _is_plausible(table.columns[i], n)})

    relations = {}
    for subject, object_, label in pairs:
        if _bare(label) in read_toml(_MAPS)["reversed_labels"]:
            subject, object_ = object_, subject
        for name in look_up("relations", label):
            if name in fitting_relations(typed, subject, object_):
                relations[frozenset((subject, object_))] = Relation(subject, object_, name)
    return replace(typed, relations=list(relations.values()), unrelated=[], evidence=[])


def _bare(label: str) -> str:
    """A label without its Wikidata number."""
    return re.sub(r" \([PQ]\d+\)$", "", label)


def _is_plausible(column: list[str], types: list[str]) -> bool:
    shape = read_toml(_MAPS)["shapes"].get(" ".join(types), "text")
    return bool(types) and has_shape(present_values(column), shape)


def widen_opendata(table: Table, everyday: set[str], graph: Graph) -> Table:
    """Open data's `other` says only "no everyday type": spell out what it leaves possible.

    The header rules narrow that where they can, and label columns that the source left out.
    """
    everyday = everyday | {finer for name in everyday for finer in _finer_types(name)}
    rest = [name for name in read_toml("vocabulary.toml")["types"] if name not in everyday]
    candidates = {}
    for i, header in enumerate(table.headers or []):
        stated = [] if header in read_toml(_MAPS)["mislabelled_headers"] else table.types.get(i, [])
        guess = guess_types(table, i, "opendata", graph)
        values = present_values(table.columns[i])
        if stated != [OTHER]:
            candidates[i] = stated or guess
        elif guess:
            # Where the rules see only an everyday type, the column is disputed: no label.
            candidates[i] = [name for name in guess if name not in everyday]
        elif not (has_shape(values, "person") and graph.names_people(values)):
            candidates[i] = [*rest, OTHER]
    return relate_from_headers(with_types(table, candidates), "opendata")


def narrowed(table: Table) -> Table:
    """Allow for the finer types that a source's labels do not tell apart.

    Each label becomes what the header and values make evident, or else a partial label.
    """
    births = {r.object for r in table.relations if r.label == "person-birth_date"}

    def narrow(index: int, label: str) -> list[str]:
        if label == "date" and index in births:
            return ["birth_date"]
        return settle_type(table, index, label) or [label, *_finer_types(label)]

    candidates = {
        i: list(dict.fromkeys(each for name in names for each in (name, *_finer_types(name))))
        for i, names in table.possible_types.items()
    }
    return with_types(table, candidates | {i: narrow(i, x) for i, (x,) in table.types.items()})


@cache
def _finer_types(label: str) -> list[str]:
    finer = read_toml(_MAPS)["finer_types"].split()
    if label != OTHER:
        return [name for name in descendants(label) if name in finer]
    types = read_toml("vocabulary.toml")["types"]
    roots = [name for name in finer if "parent" not in types[name]]
    return [*roots, *read_toml(_MAPS)["under_other"].split()]
