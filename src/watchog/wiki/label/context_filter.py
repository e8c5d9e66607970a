"""The paper's filters (Table 2), which judge an annotation by the words around it."""

import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from watchog.errors import WatchogError
from watchog.table import PAGE
from watchog.wiki.inputs import numbered_lines
from watchog.wiki.label.filters import WORD, Candidate, Filter, Judged

Embed = Callable[[str], np.ndarray]

CLASSIFIERS = ("knn1", "knn2", "centroid", "bayes")
# How many words are read from the page title, each header, the section title and its text.
WORDS_READ = {"short": (2, 2, 2, 2, 5), "long": (10, 5, 5, 10, 50)}


class ContextFilter:
    """Relations whose verdicts are all alike, or missing, are left to `fallback`."""

    def __init__(self, name: str, judged: Judged, fallback: Filter, embed: Embed) -> None:
        classifier, length = name.split("-")
        self._vector = partial(context_vector, limits=WORDS_READ[length], embed=embed)
        self._fallback = fallback
        examples = defaultdict(list)
        for candidate, correct in judged:
            examples[_task(candidate)].append((self._vector(candidate), correct))
        self._classifiers = {}
        for task, pairs in examples.items():
            vectors, truth = map(np.array, zip(*pairs, strict=True))
            if len(set(truth)) == 2 and len(truth) > 2 and np.ptp(vectors, axis=0).any():
                with warnings.catch_warnings(action="ignore"):  # About features that never vary.
                    self._classifiers[task] = _classifier(classifier).fit(vectors, truth)

    def confidence(self, candidate: Candidate) -> float:
        classifier = self._classifiers.get(_task(candidate))
        if classifier is None:
            return self._fallback.confidence(candidate)
        return float(classifier.predict([self._vector(candidate)])[0])


def _classifier(name: str) -> Any:
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

    if name == "bayes":
        # With few verdicts most variances are zero, and the default floor makes one word decisive.
        return GaussianNB(var_smoothing=1e-2)
    return NearestCentroid() if name == "centroid" else KNeighborsClassifier(int(name[-1]))


def _task(candidate: Candidate) -> tuple[str, bool]:
    """Column pairs and subject-column pairs are learnt apart."""
    return candidate.relation.label, PAGE in candidate.relation[:2]


def context_vector(candidate: Candidate, limits: tuple[int, ...], embed: Embed) -> np.ndarray:
    """The mean word vectors of the page title, both headers, section title and text, joined."""
    context = candidate.profile.table.context
    headers = ["" if i == PAGE else candidate.profile.headers[i] for i in candidate.relation[:2]]
    texts = [context.page_title, *headers, context.section_title, context.section_text[:1000]]
    return np.concatenate(
        [
            np.mean([embed(word) for word in WORD.findall(text.lower())[:limit] or [""]], axis=0)
            for text, limit in zip(texts, limits, strict=True)
        ]
    )


@lru_cache(maxsize=1 << 16)
def spelling_vector(word: str) -> np.ndarray:
    """A unit vector of hashed character trigrams, which needs no trained embeddings."""
    vector = np.zeros(128, np.float32)
    for start in range(len(word)):
        code = zlib.crc32(f"<{word}>"[start : start + 3].encode())
        vector[code % len(vector)] += 1 if code >> 31 else -1
    return vector / max(1.0, float(np.linalg.norm(vector)))


def read_word_vectors(path: Path) -> Embed:
    """Vectors in the text format of word2vec and GloVe. An unknown word gets zeros."""
    try:
        rows = (line.split() for _, line in numbered_lines(path))
        vectors = {row[0]: np.array(row[1:], np.float32) for row in rows if len(row) > 2}
        [size] = set(map(len, vectors.values()))
    except ValueError as error:
        raise WatchogError(f"{path} must hold a word and its numbers on each line.") from error
    return partial(_word_vector, vectors, np.zeros(size, np.float32))


def _word_vector(vectors: dict[bytes, np.ndarray], zeros: np.ndarray, word: str) -> np.ndarray:
    return vectors.get(word.encode(), zeros)
