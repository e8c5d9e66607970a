"""Guessing the words of a column's hidden header: a second objective, and a start for labels.

Header positives only teach about headers that meet in a batch. This teaches about rare ones too,
and leaves a direction for each word, from which a label named with that word can start.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Self
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn

from watchog.model.arrays import Ints
from watchog.table import Table

_MOST_WORDS = 2047
_FEWEST_TABLES = 3
_WORDS_A_HEADER = 3
_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_]+|[%#]")


class HeaderWords(nn.Module):
    def __init__(self, size: int, hashes: Sequence[int]) -> None:
        """Words are kept as hashes, so that a model holds no header."""
        super().__init__()
        self.hashes = np.array(hashes, np.uint32)
        self._ids = {word: index for index, word in enumerate(hashes, start=1)}
        self.guess = nn.Linear(size, len(hashes) + 1)

    @classmethod
    def commonest(cls, size: int, tables: Sequence[Table]) -> Self:
        counts = Counter[str]()
        for table in tables:
            counts.update(sorted(set(_words(" ".join(table.headers or [])))))
        common = [word for word, n in counts.most_common(_MOST_WORDS) if n >= _FEWEST_TABLES]
        return cls(size, [crc32(word.encode()) for word in common])

    def targets(self, headers: Sequence[str]) -> Ints:
        """The ids of each header's last words, which say most, padded with 0."""
        targets = np.zeros((len(headers), _WORDS_A_HEADER), np.int64)
        for row, header in enumerate(headers):
            ids = self._known(header)[-_WORDS_A_HEADER:]
            targets[row, : len(ids)] = ids
        return targets

    def forward(self, vectors: Tensor, words: Ints) -> Tensor:
        """The sum over columns of the mean cross-entropy of their header's words."""
        rows = np.flatnonzero(words[:, 0])
        targets = torch.as_tensor(words[rows], device=vectors.device)
        losses = -self.guess(vectors[rows.tolist()]).float().log_softmax(dim=1).gather(1, targets)
        return torch.sum((losses * (targets > 0)).sum(dim=1) / (targets > 0).sum(dim=1))

    @torch.no_grad()
    def directions(self, names: Sequence[str]) -> Tensor:
        """For each label, the mean direction of the known words in its name, or else zeros."""
        centred = self.guess.weight - self.guess.weight.mean(dim=0)
        words = [self._known(name) for name in names]
        return torch.stack([centred[ids].sum(dim=0) / (len(ids) or 1) for ids in words])

    def _known(self, text: str) -> list[int]:
        return list(filter(None, (self._ids.get(crc32(word.encode())) for word in _words(text))))


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]
