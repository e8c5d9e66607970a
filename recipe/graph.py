"""What a knowledge graph says of Wikipedia's titles: their types, and who stands in what role."""

import gzip
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from recipe.vocabulary import read_toml

_BRACKET = re.compile(r"(?<=\S) \((?:[^()]* )?([^() ]*[a-z]{3})\)$")


def plain_name(title: str) -> str:
    """`Heat (1995 film)` as a person would write it: `Heat`."""
    return _BRACKET.sub("", title) if title.endswith(")") else title.removesuffix(" language")


@dataclass(frozen=True)
class Graph:
    types: dict[str, str]
    """The type of each title that has just one."""
    roles: dict[str, list[str]]
    """The titles seen at each end of a relation, under names such as `director-film.subject`."""
    given_names: frozenset[str]

    @classmethod
    def load(cls, data: Path) -> Self:
        signatures = read_toml("vocabulary.toml")["relations"]
        roles: dict[str, list[str]] = defaultdict(list)
        for subject, relation, object_ in _read_tsv(data / "wikipedia/triples.tsv.gz"):
            if relation in signatures:
                roles[f"{relation}.subject"].append(subject)
                roles[f"{relation}.object"].append(object_)

        classes = _invert(read_toml("data/label_maps.toml")["entity_classes"])
        found: dict[str, set[str]] = defaultdict(set)
        for title, class_ in _read_tsv(data / "wikipedia/entity-types.tsv.gz"):
            if type_ := classes.get(class_.removeprefix("dbo:")):
                found[title].add(type_)
        for role, type_ in read_toml("data/label_maps.toml")["role_types"].items():
            for title in roles[role]:
                found[title].add(type_)
        types = {title: min(names) for title, names in found.items() if len(names) == 1}

        people = (title.split() for title, type_ in types.items() if type_ == "person_name")
        first_words = Counter(words[0].lower() for words in people if len(words) == 2)
        given_names = frozenset(word for word, count in first_words.items() if count >= 4)
        return cls(types, dict(roles), given_names - {"the", "king", "lord", "prince", "saint"})

    def vote(self, titles: list[str]) -> tuple[str | None, float]:
        """The type that nearly all the known titles have, and the share of titles that have it."""
        brackets = _invert(read_toml("data/label_maps.toml")["entity_brackets"])
        distinct = dict.fromkeys(titles)
        votes: Counter[str] = Counter()
        for title in distinct:
            bracket = _BRACKET.search(title) if title.endswith(")") else None
            if type_ := self.types.get(title) or (bracket and brackets.get(bracket[1])):
                votes[type_] += 1
        for type_, count in votes.most_common(1):
            if count >= max(3, 0.85 * votes.total()):
                return type_, count / len(distinct)
        return None, 0.0

    def names_people(self, values: list[str]) -> bool:
        """Whether most values start with a given name, or have one after a comma."""
        starts = (value.split(",")[-1].lower().split()[:1] for value in values)
        return sum(not self.given_names.isdisjoint(start) for start in starts) >= 0.6 * len(values)


def _read_tsv(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [line.rstrip("\n").split("\t") for line in lines]


def _invert(groups: dict[str, str]) -> dict[str, str]:
    return {member: name for name, members in groups.items() for member in members.split()}
