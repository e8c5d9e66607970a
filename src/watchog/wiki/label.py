"""Labelling tables: the graph and the queries propose, rivals contend, and a filter decides."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from logging import getLogger
from pathlib import Path
from typing import Literal

from watchog.errors import UsageError
from watchog.read import ReadOptions, read_tables
from watchog.read.failures import OnError
from watchog.table import PAGE, Table
from watchog.wiki.candidates import Candidate, propose
from watchog.wiki.distant import Consultation
from watchog.wiki.filter import EvidenceFilter, Filter, Judged
from watchog.wiki.graph import Graph, open_graph
from watchog.wiki.profile import Profile
from watchog.wiki.queries import Matcher
from watchog.wiki.rules import load_rules
from watchog.wiki.streams import StrPath
from watchog.wiki.verdicts import Verdicts, read_verdicts

logger = getLogger(__name__)

FilterName = Literal[
    "evidence",
    "none",
    "knn1-short",
    "knn1-long",
    "knn2-short",
    "knn2-long",
    "centroid-short",
    "centroid-long",
    "bayes-short",
    "bayes-long",
]
SURELY_WRONG = 0.1
"""A rejected annotation less likely than this does not keep its pair from being `unrelated`."""


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """How to label tables.

    Parameters
    ----------
    queries
        TOML files of your own relations and queries.
    verdicts
        Judged annotations, from `wiki sample`. They are obeyed, and the filter learns from them.
    filter
        The classifier that removes wrong annotations. The paper's need verdicts.
    word_vectors
        Embeddings for the paper's filters, in word2vec's text format.
    threshold
        The confidence that an annotation needs.
    unrelated
        The most no-relation pairs to give a table.
    literals
        Also label relations to dates and numbers.
    """

    queries: Sequence[Path] = ()
    verdicts: Sequence[Path] = ()
    filter: FilterName = "evidence"
    word_vectors: Path | None = None
    threshold: float = 0.6
    unrelated: int = 10
    literals: bool = False

    def check(self) -> None:
        if not 0 <= self.threshold <= 1 or self.unrelated < 0:
            raise UsageError("--threshold must be from 0 to 1, and --unrelated at least 0.")
        if self.filter not in ("evidence", "none") and not self.verdicts:
            raise UsageError(f"The filter {self.filter} learns from verdicts: pass --verdicts.")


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
        yield from label_with_graph(read_whole(tables, on_error), opened, options, verdicts)


def read_whole(source: object, on_error: OnError) -> Iterator[Table]:
    return read_tables(source, ReadOptions(sample_rows=0), on_error=on_error)


def label_with_graph(
    tables: Iterable[Table], graph: Graph, options: LabelOptions, verdicts: Verdicts
) -> Iterator[Table]:
    rules = graph.rules
    left_out = frozenset() if options.literals else rules.literal_relations
    matcher = Matcher(query for query in rules.queries if query.relation not in left_out)
    consultation = Consultation(graph, tables)
    judge = None
    if options.filter != "none":
        judge = _fit_filter(judged_candidates(consultation, matcher, verdicts), options)
    for profile in consultation.profiles():
        scored = [
            (candidate, _confidence(candidate, judge, verdicts))
            for candidate in propose(profile, matcher)
        ]
        kept = [(c, score) for c, score in scored if score and score >= options.threshold]
        possible = [c for c, score in scored if score >= min(SURELY_WRONG, options.threshold)]
        yield replace(
            profile.table,
            relations=[candidate.relation for candidate, _ in kept],
            evidence=[
                candidate.evidence() | ({"confidence": round(score, 3)} if judge else {})
                for candidate, score in kept
            ],
            unrelated=_unrelated(profile, possible, options.unrelated),
        )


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
    from watchog.wiki.paper_filters import ContextFilter, read_word_vectors, spelling_vector

    embed = read_word_vectors(options.word_vectors) if options.word_vectors else spelling_vector
    return ContextFilter(options.filter, judged, evidence, embed)


def _confidence(candidate: Candidate, judge: Filter | None, verdicts: Verdicts) -> float:
    if judge is None:
        return 1.0
    verdict = verdicts.get((candidate.profile.table.id, candidate.relation))
    if verdict is not None:
        return float(verdict)
    return 0.0 if candidate.beaten else judge.confidence(candidate)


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
    return sorted(rng.sample(pairs, min(limit, len(pairs))))
