"""The types and relations that the built-in model can name."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def read_toml(name: str) -> dict[str, Any]:
    """One of the recipe's data files, by its path inside the package."""
    return tomllib.loads((Path(__file__).parent / name).read_text(encoding="utf-8"))


def load_vocabulary() -> dict[str, dict[str, dict[str, Any]]]:
    """The description, example, IRI and personal-data flag of each type and relation."""
    return {
        kind: {
            name: {
                "description": entry["description"],
                "example": entry["example"],
                "iri": f"https://schema.org/{entry['schema']}" if "schema" in entry else None,
                "personal": entry.get("personal", False),
            }
            for name, entry in entries.items()
        }
        for kind, entries in read_toml("vocabulary.toml").items()
    }


@cache
def relations_by_types() -> dict[tuple[str, str], list[str]]:
    """The relations that could hold from a column of one type to a column of another."""
    relations: dict[tuple[str, str], list[str]] = {}
    for name, entry in read_toml("vocabulary.toml")["relations"].items():
        for subject in entry["subjects"]:
            for object_ in entry["objects"]:
                relations.setdefault((subject, object_), []).append(name)
    return relations
