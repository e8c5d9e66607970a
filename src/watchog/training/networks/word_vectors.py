"""A new fast encoder's vocabulary, with each word's vector distilled from a language model."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from watchog.model.features import tokens
from watchog.model.features.characters import Characters
from watchog.model.features.hashing import Hashes
from watchog.table import Table
from watchog.training.networks.transformer import load_pretrained

VOCABULARY_SIZE = 30_000
_WORD = re.compile(r"[^\W\d_]{1,30}")
_TABLES_COUNTED = 30_000
_HALF_WEIGHT_FREQUENCY = 2e-3


def distil_words(name: str, tables: Sequence[Table], size: int) -> tuple[Hashes, Tensor]:
    """The sorted hashes of the model's whole words and the tables' commonest, and their vectors."""
    tokeniser, model = load_pretrained(name)
    counts = Counter[str]()
    for table in tables[:: 1 + len(tables) // _TABLES_COUNTED]:
        text = " ".join(cell for column in [table.headers or [], *table.columns] for cell in column)
        counts.update(dict.fromkeys(_WORD.findall(text.lower()), 1))
    known = sorted(word for word in tokeniser.get_vocab() if _WORD.fullmatch(word))
    ranked = [*known[:VOCABULARY_SIZE], *(word for word, _ in counts.most_common(VOCABULARY_SIZE))]
    words = sorted(list(dict.fromkeys(ranked))[:VOCABULARY_SIZE], key=len)

    parts = []
    with torch.no_grad():
        for start in range(0, len(words), 512):
            inputs = tokeniser(words[start : start + 512], padding=True, return_tensors="pt")
            states = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            parts.append(torch.nn.functional.normalize(states.sum(dim=1), dim=1))
    vectors = _principal_components(torch.cat(parts), size)
    # Words that are in every table say little about a column.
    frequency = torch.tensor([counts[word] for word in words]) / max(counts.total(), 1)
    vectors *= (_HALF_WEIGHT_FREQUENCY / (_HALF_WEIGHT_FREQUENCY + frequency))[:, None]

    found = tokens.words(Characters([[word] for word in words]))
    hashes, first = np.unique(found.hash, return_index=True)
    return hashes, vectors[torch.as_tensor(found.row[first])]


def _principal_components(vectors: Tensor, size: int) -> Tensor:
    centred = vectors - vectors.mean(dim=0)
    axes = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, :size]
    reduced = torch.nn.functional.pad(centred @ axes, (0, size - axes.shape[1]))
    return reduced / reduced.std() / 2
