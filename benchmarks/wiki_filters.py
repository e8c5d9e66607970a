"""The filters' accuracy on the shipped verdicts, in five folds by page (Table 2 of the paper).

With --write, the default filter is fitted on all the verdicts and saved into the package.
"""

import json
import zlib
from functools import partial
from pathlib import Path

import cyclopts

from benchmarks.wiki_scoring import Data
from watchog.table import PAGE
from watchog.wiki import LabelOptions
from watchog.wiki.label import judged_candidates
from watchog.wiki.label.context_filter import (
    CLASSIFIERS,
    WORDS_READ,
    ContextFilter,
    read_word_vectors,
    spelling_vector,
)
from watchog.wiki.label.filters import Candidate, EvidenceFilter, Judged
from watchog.wiki.label.queries import Matcher
from watchog.wiki.label.verdicts import read_verdicts
from watchog.wiki.rules import DATA, load_rules

FOLDS = 5


class Majority:
    """The commoner verdict of the relation: what a classifier must beat."""

    def __init__(self, judged: Judged) -> None:
        self.judged = judged

    def confidence(self, candidate: Candidate) -> float:
        same = [ok for c, ok in self.judged if c.relation.label == candidate.relation.label]
        return float(2 * sum(same) >= len(same))


def accuracies(fit, judged: Judged) -> str:
    def fold(candidate: Candidate) -> int:
        return zlib.crc32(candidate.profile.table.context.page_title.encode()) % FOLDS

    hits = {False: [], True: []}
    for held_out in range(FOLDS):
        fitted = fit([pair for pair in judged if fold(pair[0]) != held_out])
        for candidate, correct in judged:
            if fold(candidate) == held_out:
                is_kept = fitted.confidence(candidate) >= LabelOptions().threshold
                hits[PAGE in candidate.relation[:2]].append(is_kept == correct)
    return "  ".join(f"{sum(each) / len(each):.2f} of {len(each)}" for each in hits.values())


def main(*, data: Path, word_vectors: Path | None = None, write: bool = False) -> None:
    """With --write, the shipped filter is fitted again."""
    wikipedia = Data(data / "wikipedia")
    rules, verdicts = load_rules(), read_verdicts([DATA / "verdicts.jsonl"])
    with wikipedia.joined(wikipedia.split()[1]) as joined:
        judged = judged_candidates(joined, Matcher(rules.queries), verdicts)
    literal = [ok for c, ok in judged if c.relation.label in rules.literal_relations]
    print(f"Dates and numbers, unfiltered: {sum(literal)} of {len(literal)} judged right")
    entities = [pair for pair in judged if pair[0].relation.label not in rules.literal_relations]
    embed = read_word_vectors(word_vectors) if word_vectors else spelling_vector

    def fit_paper(name: str, judged: Judged) -> ContextFilter:
        return ContextFilter(name, judged, Majority(judged), embed)

    names = [f"{classifier}-{length}" for classifier in CLASSIFIERS for length in WORDS_READ]
    fits = {"majority": Majority, "evidence": EvidenceFilter.untrained().refitted}
    print(f"{'':16}column pairs  subject and column")
    for name, fit in (fits | {name: partial(fit_paper, name) for name in names}).items():
        print(f"{name:16}{accuracies(fit, entities)}")
    if write:
        weights = EvidenceFilter.untrained().refitted(judged).weights
        kept = {name: round(w, 2) for name, w in sorted(weights.items()) if abs(w) >= 0.02}
        text = json.dumps({"version": 1, "weights": kept}, indent=0, ensure_ascii=False)
        (DATA / "filter.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    cyclopts.run(main)
