"""Writing files and folders whole or not at all, and never over something unasked."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from watchog.errors import UsageError, WatchogError


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    is_empty_folder = path.is_dir() and not any(path.iterdir())
    if path.exists() and not is_empty_folder and not overwrite:
        raise UsageError(f"{path} already exists: choose another path, or pass --overwrite.")


@contextmanager
def replacing(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path at which to make a file or folder, then rename it to `path`."""
    refuse_to_overwrite(path, overwrite)
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".watchog-") as scratch:
            draft = Path(scratch, "new", path.name)
            draft.parent.mkdir()
            yield draft
            if draft.is_dir() and path.is_dir():
                # A rename cannot replace a folder that holds files.
                shutil.move(path, Path(scratch, "old"))
            draft.replace(path)
    except OSError as error:
        raise WatchogError(f"Cannot write {path}: {error.strerror or error}.") from error
