"""The annotations that the graph and the queries propose, and the filters that judge them.

`EvidenceFilter`, the default, weighs the evidence too. The paper's are in `context_filter`.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from watchog.table import PAGE, Relation
from watchog.wiki.label.distant import Profile, Support
from watchog.wiki.label.queries import Hit, Matcher
from watchog.wiki.label.verdicts import wilson_interval
from watchog.wiki.rules import DATA

NO_SUPPORT = Support(0, 0)


@dataclass
class Candidate:
    profile: Profile
    relation: Relation
    support: Support = NO_SUPPORT
    hits: list[Hit] = field(default_factory=list)
    is_outranked: bool = False
    """Whether another relation explains the same two columns better."""

    @property
    def method(self) -> str:
        if not self.hits:
            return "graph"
        return "graph+query" if self.support.rows else "query"

    def evidence(self) -> dict[str, Any]:
        evidence: dict[str, Any] = {"method": self.method}
        if self.support.rows:
            evidence |= {
                "matched_rows": self.support.rows,
                "matchable_rows": self.support.matchable,
            }
        if self.hits:
            evidence["queries"] = [hit.query for hit in self.hits]
        for hit in self.hits:
            if hit.page_subject and PAGE in self.relation[:2]:
                evidence["page_subject"] = hit.page_subject
            if hit.ticked is not None:
                evidence["ticked_column"] = hit.ticked
        return evidence


def propose(profile: Profile, matcher: Matcher) -> list[Candidate]:
    relations = profile.rules.relations
    found: dict[Relation, Candidate] = {}

    def candidate(relation: Relation) -> Candidate:
        if relations[relation.label].symmetric:
            relation = Relation(min(relation[:2]), max(relation[:2]), relation.label)
        return found.setdefault(relation, Candidate(profile, relation))

    for relation, support in profile.support.items():
        if not relations[relation.label].value:
            candidate(relation).support = support
    for hit in matcher.hits(profile):
        candidate(hit.relation).hits.append(hit)
    candidates = [found[relation] for relation in sorted(found)]
    _resolve_conflicts(candidates)
    return candidates


def _resolve_conflicts(candidates: list[Candidate]) -> None:
    """Figure 1 of the paper: a director who also wrote one film is still in the Director column.

    The graph's word alone loses to a query on the same columns, and to more matched rows.
    """
    by_pair: dict[frozenset[int], list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_pair[frozenset(candidate.relation[:2])].append(candidate)
    for competing in by_pair.values():
        best = max((bool(each.hits), each.support.rows) for each in competing)
        for each in competing:
            each.is_outranked = not each.hits and (False, each.support.rows) < best


Judged = Sequence[tuple[Candidate, bool]]
WORD = re.compile(r"[^\W\d_]{2,}")


class Filter(Protocol):
    def confidence(self, candidate: Candidate) -> float:
        """The chance that the annotation is right."""


@dataclass(frozen=True)
class EvidenceFilter:
    weights: dict[str, float]

    @classmethod
    def default(cls) -> Self:
        return cls(json.loads((DATA / "filter.json").read_bytes())["weights"])

    @classmethod
    def untrained(cls) -> Self:
        """Where fitting starts: a query is mostly right, and the graph when many rows agree."""
        return cls({"query bias": 2.0, "graph bias": -3.0, "graph matched of all": 4.0})

    def confidence(self, candidate: Candidate) -> float:
        score = sum(self.weights.get(name, 0) * x for name, x in features(candidate).items())
        return (1 + math.tanh(score / 2)) / 2

    def refitted(self, judged: Judged, caution: float = 2.0) -> Self:
        """Learn from verdicts. Weights move from their present values only as verdicts demand."""
        import numpy as np
        from sklearn.feature_extraction import DictVectorizer

        from watchog.training.fitting import fit_logistic

        rows = [features(candidate) for candidate, _ in judged]
        vectorizer = DictVectorizer()
        inputs = vectorizer.fit_transform(rows)
        names = vectorizer.feature_names_
        truth = np.array([correct for _, correct in judged])
        start = np.array([self.weights.get(name, 0.0) for name in names])
        # Features that every relation shares are few and well observed, so they move freely.
        stiffness = np.array([caution if ":" in name else caution / 10 for name in names])
        fitted = fit_logistic(inputs, truth, start, stiffness / 2).weights
        return type(self)(self.weights | dict(zip(names, fitted.tolist(), strict=True)))


def features(candidate: Candidate) -> dict[str, float]:
    profile, (subject, object_, label) = candidate.profile, candidate.relation
    spec = profile.rules.relations[label]
    rows, matchable = candidate.support
    # The same sign means different things with and without a query, so each has its own weights.
    source = "query" if candidate.hits else "graph"
    shared = {
        "bias": 1.0,
        "page": float(PAGE in (subject, object_)),
        "queries": math.log1p(len(candidate.hits)),
        "matched rows": math.log1p(rows),
        "matched of matchable": wilson_interval(rows, matchable)[0],
        "matched of all": wilson_interval(rows, max(rows, profile.table.n_rows or 0))[0],
    }
    words = set()
    for side, column, kind in ("subject", subject, spec.subject), ("object", object_, spec.object):
        shared[f"{side} fits"], shared[f"{side} clashes"] = profile.fit(column, kind)
        if column != PAGE:
            cells = profile.values[column][:20]
            length = sum(map(len, cells)) / max(1, len(cells))
            shared[f"{side} prose"] = min(1.0, max(0.0, (length - 30) / 60))
            header = WORD.findall(profile.headers[column])
            words |= {f"{source}:header {word}" for word in header}
            words |= {f"{label}:{side} {word}" for word in header}
    words |= {f"{label}:section {word}" for word in WORD.findall(profile.texts["section"].lower())}
    words |= {f"{label}:query {hit.query}" for hit in candidate.hits} | {f"{label}:{source}"}
    return {f"{source} {name}": x for name, x in shared.items()} | dict.fromkeys(sorted(words), 1.0)
