"""A run's state on disk, from which the same command goes on after a kill."""

import hashlib
import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from watchog.errors import WatchogError
from watchog.output import remove_own, replacing
from watchog.table import Table

logger = logging.getLogger(__name__)

_FILE = "watchog-{stage}.safetensors"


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
        # Something of the user's may have the name, and is left alone.
        paths = (Path(f"{out}.checkpoint{f'-{n}' if n > 1 else ''}") for n in count(1))
        return cls(next(x for x in paths if not x.exists() or _own_files(x)), digest.hexdigest())

    def save(self, stage: str, tensors: dict[str, Tensor], progress: dict[str, Any]) -> None:
        metadata = {"fingerprint": self.fingerprint, "progress": json.dumps(progress)}
        with replacing(self.path / _FILE.format(stage=stage), overwrite=True) as draft:
            try:
                save_file({name: t.contiguous() for name, t in tensors.items()}, draft, metadata)
            except SafetensorError as error:
                raise WatchogError(f"Cannot write a checkpoint in {self.path}: {error}.") from error

    def load(self, stage: str) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        try:
            with safe_open(self.path / _FILE.format(stage=stage), "pt") as file:
                metadata = file.metadata()
                if metadata["fingerprint"] != self.fingerprint:
                    return None
                logger.info("Resuming from a checkpoint.")
                names = file.keys()
                return {n: file.get_tensor(n) for n in names}, json.loads(metadata["progress"])
        except FileNotFoundError, SafetensorError:
            return None

    def remove(self) -> None:
        if own := _own_files(self.path):
            remove_own(self.path, own)


def _own_files(folder: Path) -> list[str]:
    return [file.name for file in folder.glob(_FILE.format(stage="*"))]
