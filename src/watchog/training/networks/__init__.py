"""The networks, in torch, and what the training loop and the export ask of an encoder."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from torch import Tensor, nn

from watchog.model.features.bags import Bags
from watchog.model.layout import Layout
from watchog.table import Table


@dataclass(frozen=True)
class Inputs:
    layout: Layout
    arrays: dict[str, Any]
    wide: Bags | None = None
    """The bags for a wide part, where the encoder makes them."""


@dataclass(frozen=True)
class Exported:
    config: dict[str, Any]
    files: dict[str, bytes]
    tensors: dict[str, NDArray[Any]]


class Encoder(nn.Module, ABC):
    size: int
    """The length of a vector."""

    @abstractmethod
    def prepare(self, tables: Sequence[Table]) -> Inputs: ...

    @abstractmethod
    def forward(self, inputs: Inputs) -> Tensor:
        """A vector for each row of the layout."""

    @abstractmethod
    def export(self) -> Exported:
        """What a model folder needs besides this module's parameters."""
