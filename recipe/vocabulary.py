"""The types and relations that the built-in model can name."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any


@cache
def read_toml(name: str) -> dict[str, Any]:
    """One of the recipe's data files, by its path inside the package."""
    return tomllib.loads((Path(__file__).parent / name).read_text(encoding="utf-8"))


def load_vocabulary() -> dict[str, dict[str, dict[str, Any]]]:
    """The description, example, IRI and personal-data flag of each label, and a type's parent."""
    return {
        kind: {
            name: {
                "description": entry["description"],
                "example": entry["example"],
                "iri": f"https://schema.org/{entry['schema']}" if "schema" in entry else None,
                "personal": entry.get("personal", False),
            }
            | ({"parent": entry.get("parent")} if kind == "types" else {})
            for name, entry in entries.items()
        }
        for kind, entries in read_toml("vocabulary.toml").items()
    }


@cache
def descendants(name: str) -> list[str]:
    """The types under a type, at any depth."""
    types = read_toml("vocabulary.toml")["types"]
    children = [child for child, entry in types.items() if entry.get("parent") == name]
    return with_descendants(children)


def with_descendants(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(each for name in names for each in (name, *descendants(name))))


@cache
def relations_by_types() -> dict[tuple[str, str], list[str]]:
    """The relations that could hold from a column of one type to a column of another."""
    relations: dict[tuple[str, str], list[str]] = {}
    for name, entry in read_toml("vocabulary.toml")["relations"].items():
        for subject in with_descendants(entry["subjects"]):
            for object_ in with_descendants(entry["objects"]):
                relations.setdefault((subject, object_), []).append(name)
    return relations
