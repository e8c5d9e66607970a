"""Labelling tables: the graph and the queries propose, rivals contend, and a filter decides."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from logging import getLogger

from watchog.errors import OnError
from watchog.table import PAGE, Table
from watchog.wiki.graph import open_graph
from watchog.wiki.label.distant import Consultation, Profile
from watchog.wiki.label.filters import (
    Candidate,
    ContextFilter,
    EvidenceFilter,
    Filter,
    Judged,
    propose,
    read_word_vectors,
    spelling_vector,
)
from watchog.wiki.label.queries import Matcher
from watchog.wiki.label.verdicts import Verdicts, read_verdicts
from watchog.wiki.options import LabelOptions
from watchog.wiki.rules import load_rules
from watchog.wiki.streams import StrPath, read_whole

logger = getLogger(__name__)

SURELY_WRONG = 0.1
"""A rejected annotation less likely than this does not keep its pair from being `unrelated`."""


def label_tables(
    tables: object,
    graph: StrPath | Iterable[StrPath],
    entity_types: StrPath | Iterable[StrPath] = (),
    options: LabelOptions | None = None,
    *,
    on_error: OnError = None,
) -> Iterator[Table]:
    """Yield every table of a source, in order, with new `relations`, `evidence` and `unrelated`.

    `tables` is any source that `read_tables` takes. A bad file or line raises `WatchogError`,
    unless `on_error` is given: then the error is passed to it, and the rest is kept.
    """
    options = options or LabelOptions()
    options.check()
    verdicts = read_verdicts(options.verdicts)
    with open_graph(graph, entity_types, load_rules(options.queries), on_error) as opened:
        consultation = Consultation(opened, read_whole(tables, on_error))
        labeller = Labeller(consultation, options, verdicts)
        yield from map(labeller.label, consultation.profiles())


class Labeller:
    def __init__(self, consultation: Consultation, options: LabelOptions, verdicts: Verdicts):
        rules = consultation.graph.rules
        left_out = frozenset() if options.literals else rules.literal_relations
        self._matcher = Matcher(query for query in rules.queries if query.relation not in left_out)
        self._options, self._verdicts = options, verdicts
        self._filter = None
        if options.filter != "none":
            judged = judged_candidates(consultation, self._matcher, verdicts)
            self._filter = _fit_filter(judged, options)

    def label(self, profile: Profile) -> Table:
        threshold = self._options.threshold
        scored = [(each, self._confidence(each)) for each in propose(profile, self._matcher)]
        kept = [(each, score) for each, score in scored if score and score >= threshold]
        possible = [each for each, score in scored if score >= min(SURELY_WRONG, threshold)]
        return replace(
            profile.table,
            relations=[each.relation for each, _ in kept],
            evidence=[
                each.evidence() | ({"confidence": round(score, 3)} if self._filter else {})
                for each, score in kept
            ],
            unrelated=_unrelated(profile, possible, self._options.unrelated),
        )

    def _confidence(self, candidate: Candidate) -> float:
        if self._filter is None:
            return 1.0
        verdict = self._verdicts.get((candidate.profile.table.id, candidate.relation))
        if verdict is not None:
            return float(verdict)
        return 0.0 if candidate.beaten else self._filter.confidence(candidate)


def judged_candidates(consultation: Consultation, matcher: Matcher, verdicts: Verdicts) -> Judged:
    if not verdicts:
        return []
    ids = {table_id for table_id, _ in verdicts}
    judged = [
        (candidate, verdicts[key])
        for profile in consultation.profiles()
        if profile.table.id in ids
        for candidate in propose(profile, matcher)
        if (key := (profile.table.id, candidate.relation)) in verdicts
    ]
    logger.info(
        "%d of the %d verdicts are on these tables' annotations.", len(judged), len(verdicts)
    )
    return judged


def _fit_filter(judged: Judged, options: LabelOptions) -> Filter:
    evidence = EvidenceFilter.default()
    if options.filter == "evidence":
        return evidence.refitted(judged) if judged else evidence
    embed = read_word_vectors(options.word_vectors) if options.word_vectors else spelling_vector
    return ContextFilter(options.filter, judged, evidence, embed)


def _unrelated(profile: Profile, possible: list[Candidate], limit: int) -> list[tuple[int, int]]:
    """Random pairs that nothing suggests are related, as in section 3.1 of the paper."""
    taken = {frozenset(candidate.relation[:2]) for candidate in possible}
    columns = [column for column, values in enumerate(profile.values) if values]
    rng = random.Random(profile.table.id.encode(errors="replace"))
    if len(columns) > limit + 10:  # Enough to draw from, without listing a wide table's pairs.
        columns = sorted(rng.sample(columns, limit + 10))
    pairs = [
        pair
        for pair in combinations([PAGE] * profile.holds_names(PAGE) + columns, 2)
        if frozenset(pair) not in taken
    ]
    rng.shuffle(pairs)
    # Two columns of names are the ones that an extractor could mistake for a relation.
    pairs.sort(key=lambda pair: not all(map(profile.holds_names, pair)))
    return sorted(pairs[:limit])
