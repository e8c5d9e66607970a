"""The transformer encoder at inference, and the token sequences that it shares with training.

A table becomes, for each column, a marker and then its cells.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from watchog.model.arrays import Floats, Ints
from watchog.model.folder import ModelFolder
from watchog.model.graph import Graph
from watchog.model.layout import Layout
from watchog.table import PAGE, Table, present_values

_CHARACTERS_PER_TOKEN = 12


class TransformerEncoder:
    def __init__(self, folder: ModelFolder, threads: int | None) -> None:
        definition = folder.files["tokenizer.json"].decode()
        self._serialise = Serialiser(definition, **folder.encoder["serialisation"])
        self._graph = Graph(folder.files["encoder.onnx"], threads)

    def __call__(self, tables: Sequence[Table]) -> tuple[Floats, None]:
        """A vector for each row of the tables' layout. There is no wide part."""
        # The graph rounds activations to 8 bits by their range, so each window runs alone.
        vectors = [
            window.pooling @ self._graph(ids=window.ids[None])[0][0]
            for window in self._serialise(tables)
        ]
        return np.concatenate(vectors), None


@dataclass(frozen=True)
class Sequenced:
    """One window of a table."""

    ids: Ints
    pooling: NDArray[np.float32]
    """For each row of the window, the weight of each token in its vector."""


@dataclass(frozen=True)
class Serialiser:
    definition: str
    """The tokeniser, as JSON."""
    marker: int
    end: int
    pooling: Literal["marker", "mean"]
    window: int = 16
    """The most rows in one sequence. A wider table becomes several sequences of neighbours."""
    max_tokens: int = 256

    @cached_property
    def _tokenise(self) -> Callable[[list[str]], list[Any]]:
        """With no padding, no truncation and no special tokens: a cell's "[CLS]" stays text."""
        tokeniser: Any = Tokenizer.from_str(self.definition)
        # tokenizers 1.0 has a new interface, and transformers holds training to the one before.
        if hasattr(tokeniser, "compile"):
            return partial(
                tokeniser.compile().encode_batch,
                add_special_tokens=False,
                encode_special_tokens=True,
                padding=None,
                truncation=None,
            )
        tokeniser.no_padding()
        tokeniser.no_truncation()
        tokeniser.encode_special_tokens = True
        return partial(tokeniser.encode_batch_fast, add_special_tokens=False)

    def __call__(self, tables: Sequence[Table]) -> list[Sequenced]:
        """The windows, which cover the rows of the tables' layout in order."""
        layout = Layout.of(tables)
        texts = [text for table in tables for text in self._texts(table)]
        encodings = self._tokenise(texts)
        return [
            self._join([encodings[row].ids for row in rows], layout.column[rows[0]] == PAGE)
            for rows in layout.windows(self.window)
        ]

    def _join(self, rows: list[list[int]], starts_with_page: bool) -> Sequenced:
        # A page with no text takes no place, so a bare table reads as it does in the paper.
        first = int(starts_with_page and not rows[0])
        share = (self.max_tokens - 1) // max(len(rows) - first, 1)
        ids: list[int] = []
        pooling = np.zeros((len(rows), self.max_tokens), np.float32)
        for row in range(first, len(rows)):
            piece = [self.marker, *rows[row][: share - 1]]
            width = len(piece) if self.pooling == "mean" else 1
            pooling[row, len(ids) : len(ids) + width] = 1 / width
            ids += piece
        ids.append(self.end)
        return Sequenced(np.array(ids), pooling[:, : len(ids)])

    def _texts(self, table: Table) -> list[str]:
        context = table.context
        titles = [context.page_title, context.section_title, context.caption]
        page = [*titles, context.page_intro, context.section_text]
        headers = table.headers or [""] * len(table.columns)
        columns = [
            [header and f"{header}:", *present_values(cells)]
            for header, cells in zip(headers, table.columns, strict=True)
        ]
        fewest_sharing = min(len(columns), self.window // 2) or 1
        limit = _CHARACTERS_PER_TOKEN * self.max_tokens // fewest_sharing
        texts = (" ".join(filter(None, parts))[:limit] for parts in [page, *columns])
        # The tokeniser refuses lone surrogates.
        return [text.encode(errors="replace").decode() for text in texts]
