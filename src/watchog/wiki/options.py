"""The options that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from watchog.engines import Engine, EngineName
from watchog.errors import UsageError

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
    threshold: float = 0.7
    unrelated: int = 10
    literals: bool = False

    @property
    def files(self) -> list[Path]:
        return [Path(x) for x in (*self.queries, *self.verdicts, self.word_vectors) if x]

    def check(self) -> None:
        if not 0 <= self.threshold <= 1 or self.unrelated < 0:
            raise UsageError("--threshold must be from 0 to 1, and --unrelated at least 0.")
        if self.filter not in ("evidence", "none") and not self.verdicts:
            raise UsageError(f"The filter {self.filter} learns from verdicts: pass --verdicts.")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Where the work runs. The results are the same wherever that is.

    Parameters
    ----------
    engine
        Read bzip2 dumps with local processes, or on Ray Data.
    workers
        One for each core by default.
    address
        The Ray cluster to join. Without it or RAY_ADDRESS, a private Ray is started.
    """

    engine: EngineName = "local"
    workers: int | None = None
    address: str | None = None

    def __post_init__(self) -> None:
        _ = self.chosen  # Making an engine checks the choice.

    @property
    def chosen(self) -> Engine:
        return Engine(self.engine, self.workers, self.address)

    @property
    def local(self) -> Engine:
        """For tasks that carry their data, since Ray would hold them all at once."""
        return Engine("local", None if self.engine == "ray" else self.workers)
