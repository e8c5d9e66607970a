"""The annotations that the graph and the queries propose, and how rivals contend."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from watchog.table import PAGE, Relation
from watchog.wiki.profile import Profile, Support
from watchog.wiki.queries import Hit, Matcher

NO_SUPPORT = Support(0, 0)


@dataclass
class Candidate:
    profile: Profile
    relation: Relation
    support: Support = NO_SUPPORT
    hits: list[Hit] = field(default_factory=list)
    beaten: bool = False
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

    for relation, support in profile.findings.support.items():
        if not relations[relation.label].value:
            candidate(relation).support = support
    for hit in matcher.hits(profile):
        candidate(hit.relation).hits.append(hit)
    candidates = [found[relation] for relation in sorted(found)]
    _contend(candidates)
    return candidates


def _contend(candidates: list[Candidate]) -> None:
    """Figure 1 of the paper: a director who also wrote one film is still in the Director column.

    The graph's word alone loses to a query on the same columns, and to more matched rows.
    """
    by_pair: dict[frozenset[int], list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_pair[frozenset(candidate.relation[:2])].append(candidate)
    for rivals in by_pair.values():
        best = max((bool(rival.hits), rival.support.rows) for rival in rivals)
        for rival in rivals:
            rival.beaten = not rival.hits and (False, rival.support.rows) < best
