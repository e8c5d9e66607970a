"""Labelling tables: the graph and the queries propose annotations, and a filter decides."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from logging import getLogger

from watchog.errors import OnError
from watchog.io import Source
from watchog.table import PAGE, Table
from watchog.wiki.database import Batch, scratch_database
from watchog.wiki.inputs import Paths, read_whole
from watchog.wiki.label.distant import DistantSupervision, Profile
from watchog.wiki.label.filters import (
    Candidate,
    EvidenceFilter,
    Filter,
    Judged,
    propose,
)
from watchog.wiki.label.queries import Matcher
from watchog.wiki.label.verdicts import Verdicts, read_verdicts
from watchog.wiki.options import LabelOptions, RunOptions
from watchog.wiki.rules import Rules, load_rules
from watchog.wiki.workers import Progress, map_in_order

logger = getLogger(__name__)

SURELY_WRONG = 0.1
"""A rejected annotation less likely than this does not keep its pair from being `unrelated`."""


def label_tables(
    tables: Source,
    graph: Paths = (),
    entity_types: Paths = (),
    options: LabelOptions | None = None,
    *,
    run: RunOptions | None = None,
    on_error: OnError = None,
) -> Iterator[Table]:
    """Yield every table of a source, in order, with new `relations`, `evidence` and `unrelated`.

    `graph` is TSV triples, N-Triples or Wikidata's JSON, and `entity_types` is TSV or N-Triples.
    Without a graph, labels come from the queries alone.

    A bad file or line raises `WatchogError`, unless `on_error` is given: then the error is passed
    to it, and the rest is kept.
    """
    options, run = options or LabelOptions(), run or RunOptions()
    options.check()
    verdicts, rules = read_verdicts(options.verdicts), load_rules(options.queries)
    with scratch_database() as database:
        source = read_whole(tables, on_error)
        joined = DistantSupervision(source, graph, entity_types, rules, database, run, on_error)
        yield from label_all(joined, Labeller(joined, options, verdicts).label, run)


def label_all(
    joined: DistantSupervision, label: Callable[[Profile], Table], run: RunOptions
) -> Iterator[Table]:
    progress = Progress("Labelling", joined.tables.n_tables)
    for tables in map_in_order(
        partial(_label_batch, label, joined.rules), joined.batches(), run.local
    ):
        yield from tables
        progress.advance(len(tables))


def _label_batch(label: Callable[[Profile], Table], rules: Rules, batch: Batch) -> list[Table]:
    return [label(Profile(table, matches, rules)) for table, matches in batch]


class Labeller:
    def __init__(self, joined: DistantSupervision, options: LabelOptions, verdicts: Verdicts):
        self._options, self._verdicts, self._is_english = options, verdicts, joined.site.is_english
        if not self._is_english:
            logger.warning(
                "The built-in queries read English, so the tables of %s are labelled by the graph "
                "and by your --queries alone.",
                joined.site.name,
            )
        self._matcher = Matcher(
            query
            for query in joined.rules.queries
            if (self._is_english or not query.is_built_in)
            and (options.literals or query.relation not in joined.rules.literal_relations)
        )
        self._filter = None
        if options.filter != "none":
            self._filter = _fit_filter(judged_candidates(joined, self._matcher, verdicts), options)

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
            unrelated=self._unrelated(profile, possible),
        )

    def _confidence(self, candidate: Candidate) -> float:
        if self._filter is None:
            return 1.0
        verdict = self._verdicts.get((candidate.profile.table.id, candidate.relation))
        if verdict is not None:
            return float(verdict)
        return 0.0 if candidate.is_outranked else self._filter.confidence(candidate)

    def _unrelated(self, profile: Profile, possible: list[Candidate]) -> list[tuple[int, int]]:
        """Random pairs that nothing suggests are related, as in section 3.1 of the paper."""
        limit = self._options.unrelated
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
        if not self._is_english:  # Without the queries, finding nothing there is no evidence.
            pairs = [pair for pair in pairs if not all(map(profile.holds_names, pair))]
        return sorted(pairs[:limit])


def judged_candidates(joined: DistantSupervision, matcher: Matcher, verdicts: Verdicts) -> Judged:
    if not verdicts:
        return []
    ids = {table_id for table_id, _ in verdicts}
    judged = [
        (candidate, verdicts[key])
        for profile in joined.profiles()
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
    # Imported here, since numpy would slow every worker's start.
    from watchog.wiki.label.context_filter import ContextFilter, read_word_vectors, spelling_vector

    embed = read_word_vectors(options.word_vectors) if options.word_vectors else spelling_vector
    return ContextFilter(options.filter, judged, evidence, embed)
