"""The transformer encoder at inference."""

from collections.abc import Sequence

import numpy as np

from watchog.model.arrays import Floats
from watchog.model.encoders.serialise import Serialiser
from watchog.model.folder import ModelFolder
from watchog.model.graph import Graph
from watchog.table import Table


class TransformerEncoder:
    def __init__(self, folder: ModelFolder, threads: int | None) -> None:
        definition = folder.files["tokenizer.json"].decode()
        self._serialise = Serialiser.from_json(definition, **folder.encoder["serialisation"])
        self._graph = Graph(folder.files["encoder.onnx"], threads)

    def __call__(self, tables: Sequence[Table]) -> tuple[Floats, None]:
        """A vector for each row of the tables' layout. There is no wide part."""
        # The graph rounds activations to 8 bits by their range, so each window runs alone.
        vectors = [
            window.pooling @ self._graph(ids=window.ids[None])[0][0]
            for window in self._serialise(tables)
        ]
        return np.concatenate(vectors), None
