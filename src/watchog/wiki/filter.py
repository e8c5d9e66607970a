"""The default filter: one logistic model over each annotation's evidence and context."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from watchog.table import PAGE
from watchog.wiki.candidates import Candidate
from watchog.wiki.rules import DATA
from watchog.wiki.verdicts import wilson_interval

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
        from scipy.optimize import minimize
        from scipy.special import expit
        from sklearn.feature_extraction import DictVectorizer

        rows = [features(candidate) for candidate, _ in judged]
        vectorizer = DictVectorizer()
        inputs = vectorizer.fit_transform(rows)
        names = vectorizer.feature_names_
        truth = np.array([correct for _, correct in judged], dtype=float)
        start = np.array([self.weights.get(name, 0.0) for name in names])
        # Features that every relation shares are few and well observed, so they move freely.
        stiffness = np.array([caution if ":" in name else caution / 10 for name in names])

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores, shift = inputs @ weights, weights - start
            value = np.logaddexp(0, scores).sum() - truth @ scores + stiffness @ shift**2 / 2
            return value, inputs.T @ (expit(scores) - truth) + stiffness * shift

        fitted = minimize(loss, start, jac=True, method="L-BFGS-B").x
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
