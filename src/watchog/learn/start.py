"""The encoder that a run starts from."""

from collections.abc import Sequence

import numpy as np

from watchog.learn.encoders.base import Encoder
from watchog.learn.encoders.fast import EMBEDDING_SIZE, HASHED_ROWS, FastEncoder
from watchog.learn.encoders.transformer import TransformerEncoder
from watchog.learn.settings import LoopSettings
from watchog.learn.storage import restore_encoder
from watchog.learn.word_vectors import distil_words
from watchog.model.features import Featuriser
from watchog.model.folder import ModelFolder
from watchog.table import Table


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
