"""The encoder that a run starts from."""

from collections.abc import Sequence

import numpy as np

from watchog.model.features import Featuriser
from watchog.model.folder import ModelFolder
from watchog.table import Table
from watchog.training.networks.base import Encoder
from watchog.training.networks.fast import EMBEDDING_SIZE, HASHED_ROWS, FastEncoder
from watchog.training.networks.storage import restore_encoder
from watchog.training.networks.transformer import TransformerEncoder
from watchog.training.networks.word_vectors import distil_words
from watchog.training.settings import LoopSettings


def starting_encoder(
    origin: ModelFolder | None,
    settings: LoopSettings,
    word_vectors: str = "none",
    tables: Sequence[Table] = (),
) -> Encoder:
    """A stored encoder, or else a new one, whose vocabulary draws on `tables`."""
    if origin is not None:
        return restore_encoder(origin, settings.dropout)
    if settings.encoder != "fast":
        return TransformerEncoder.pretrained(settings.encoder, settings.pooling)
    hashes, vectors = np.zeros(0, np.uint32), None
    if word_vectors != "none":
        hashes, vectors = distil_words(word_vectors, tables, EMBEDDING_SIZE)
    encoder = FastEncoder(
        Featuriser(hashes, HASHED_ROWS), settings.context_layers, settings.dropout
    )
    if vectors is not None:
        encoder.embeddings.weight[HASHED_ROWS:] = vectors
    return encoder
