"""Guessing the words of a column's hidden header: a second objective, and a start for labels.

Header positives only teach about headers that meet in a batch. This teaches about rare ones too,
and leaves a direction for each word, from which a label named with that word can start.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from watchog.model.arrays import Ints
from watchog.model.embedding import QuantisedTable
from watchog.model.folder import ModelFolder
from watchog.table import Table

STORED_AS = "header_words"
_MOST_WORDS = 2047
_FEWEST_TABLES = 3
_WORDS_A_HEADER = 3
_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_]+|[%#]")


def words_of(text: str) -> list[int]:
    """Hashes, so that a model holds no header."""
    return [crc32(word.lower().encode()) for word in _WORD.findall(text)]


class HeaderWords(nn.Module):
    def __init__(self, size: int, tables: Sequence[Table]) -> None:
        super().__init__()
        counts = Counter[int]()
        for table in tables:
            words = sorted({word.lower() for word in _WORD.findall(" ".join(table.headers or []))})
            counts.update(crc32(word.encode()) for word in words)
        common = [word for word, n in counts.most_common(_MOST_WORDS) if n >= _FEWEST_TABLES]
        self._ids = {word: index for index, word in enumerate(common, start=1)}
        self.guess = nn.Linear(size, len(common) + 1)

    def targets(self, headers: Sequence[str]) -> Ints:
        """The ids of each header's last words, which say most, padded with 0."""
        targets = np.zeros((len(headers), _WORDS_A_HEADER), np.int64)
        for row, header in enumerate(headers):
            ids = [self._ids[word] for word in words_of(header) if word in self._ids]
            targets[row, : len(ids)] = ids[-_WORDS_A_HEADER:]
        return targets

    def forward(self, vectors: Tensor, targets: Tensor) -> Tensor:
        """The sum over columns of the mean cross-entropy of their header's words."""
        is_word = targets > 0
        losses = -self.guess(vectors).float().log_softmax(dim=1).gather(1, targets) * is_word
        return torch.sum(losses.sum(dim=1) / is_word.sum(dim=1).clamp(min=1))

    def tensors(self) -> dict[str, NDArray[Any]]:
        if not self._ids:
            return {}
        directions = self.guess.weight.detach()[1:].numpy()
        table = QuantisedTable.of(directions - directions.mean(axis=0))
        return table.tensors(STORED_AS) | {f"{STORED_AS}.hashes": np.array([*self._ids], np.uint32)}


def word_tensors(folder: ModelFolder) -> dict[str, NDArray[Any]]:
    return {name: value for name, value in folder.tensors().items() if name.startswith(STORED_AS)}


def name_directions(tensors: Mapping[str, NDArray[Any]], names: Sequence[str]) -> Tensor:
    """For each label, the mean direction of the known words in its name, or else zeros."""
    directions = QuantisedTable.stored(tensors, STORED_AS).weights()
    index = {word: row for row, word in enumerate(tensors[f"{STORED_AS}.hashes"].tolist())}
    rows = [[index[word] for word in words_of(name) if word in index] for name in names]
    return torch.tensor(
        np.stack([directions[each].sum(axis=0) / (len(each) or 1) for each in rows])
    )
