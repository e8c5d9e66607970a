"""A run's state on disk, from which the same command goes on after a kill."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from watchog.errors import WatchogError
from watchog.output import replacing
from watchog.table import Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str
    """Of the data and settings. Another run's checkpoint is ignored."""

    @classmethod
    def beside(cls, out: Path, tables: Iterable[Table], *settings: object) -> Self:
        digest = hashlib.sha256(repr(settings).encode())
        for table in tables:
            digest.update(repr(table).encode())
        out = out.resolve()
        return cls(out.with_name(f"{out.name}.checkpoint"), digest.hexdigest())

    def save(self, stage: str, tensors: dict[str, Tensor], progress: dict[str, Any]) -> None:
        metadata = {"fingerprint": self.fingerprint, "progress": json.dumps(progress)}
        with replacing(self.path / f"{stage}.safetensors", overwrite=True) as draft:
            try:
                save_file({name: t.contiguous() for name, t in tensors.items()}, draft, metadata)
            except SafetensorError as error:
                raise WatchogError(f"Cannot write a checkpoint in {self.path}: {error}.") from error

    def load(self, stage: str) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        try:
            with safe_open(self.path / f"{stage}.safetensors", "pt") as file:
                metadata = file.metadata()
                if metadata["fingerprint"] != self.fingerprint:
                    return None
                logger.info("Resuming from a checkpoint.")
                names = file.keys()
                return {n: file.get_tensor(n) for n in names}, json.loads(metadata["progress"])
        except FileNotFoundError, SafetensorError:
            return None

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
