"""Writing files whole or not at all. Watchog replaces only what it wrote, and never an input."""

import re
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from watchog.errors import UsageError, WatchogError

DRAFT_PREFIX = ".watchog-"
DRAFT_LOCK = "draft.lock"
_URL = re.compile(r"\s*[A-Za-z][\w+.:-]+:/")


def is_empty_folder(path: Path) -> bool:
    return path.is_dir() and all(each.name.startswith(DRAFT_PREFIX) for each in path.iterdir())


def refuse_url(path: Path) -> None:
    """As a path, a URL would make folders that are named after its password."""
    if _URL.match(path.as_posix()):
        raise UsageError("Watchog writes to local paths, and not to a URL.")


def check_destination(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a path that is taken or that the same run reads."""
    refuse_url(path)
    if not path.exists() or is_empty_folder(path):
        return
    if any(each.exists() and each.samefile(path) for each in inputs):
        raise UsageError(f"{path} is also an input: choose another path to write to.")
    if not overwrite:
        raise UsageError(f"{path} already exists: choose another path, or pass --overwrite.")


@contextmanager
def replacing(path: Path, *, overwrite: bool, private: bool = False) -> Iterator[Path]:
    """Yield a path at which to make a file, then rename that to `path`.

    A file that is replaced keeps its permissions. A `private` one, which is any that holds
    cells, is for its owner alone.
    """
    check_destination(path, overwrite)
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a file: choose another path to write to.")
    path = path.resolve()
    with _drafting(path, path.parent) as draft:
        yield draft
        _install(draft, path, private)


@contextmanager
def replacing_folder(path: Path, *, own: Collection[str]) -> Iterator[Path]:
    """Yield an empty folder to fill, then move its files into the folder `path`.

    `own` names the files that Watchog wrote there before, which are replaced or removed.
    Any other file stays.
    """
    path = path.resolve()
    with _drafting(path, path if path.is_dir() else path.parent) as draft:
        draft.mkdir()
        yield draft
        if not path.exists():
            draft.rename(path)
            return
        names = {file.name for file in draft.iterdir()}
        for name in sorted(names.difference(own)):
            if (path / name).exists(follow_symlinks=False):
                raise UsageError(f"{path / name} was not written by Watchog: move it away.")
        for name in names:
            _install(draft / name, path / name)
        for name in set(own) - names:
            (path / name).unlink(missing_ok=True)


def remove_own(folder: Path, own: Iterable[str]) -> None:
    """Remove the files that Watchog wrote in a folder, and the folder if it holds no others."""
    for name in own:
        (folder / name).unlink(missing_ok=True)
    remove_abandoned_drafts(folder)
    with suppress(OSError):
        folder.rmdir()


def remove_abandoned_drafts(folder: Path) -> None:
    """A draft whose lock is free was left by a run that was killed."""
    from filelock import FileLock

    for lock in list(folder.glob(f"{DRAFT_PREFIX}*/{DRAFT_LOCK}")):
        with suppress(OSError):
            with FileLock(lock, blocking=False):
                pass
            shutil.rmtree(lock.parent)


# Listing a folder for each of its many new files would take quadratic time.
_remove_abandoned_drafts_once = cache(remove_abandoned_drafts)


@contextmanager
def _drafting(path: Path, folder: Path) -> Iterator[Path]:
    """A place for the draft of `path` in `folder`, from where one rename installs it."""
    from filelock import FileLock

    try:
        folder.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts_once(folder)
        with (
            tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX) as scratch,
            FileLock(Path(scratch, DRAFT_LOCK)),
        ):
            Path(scratch, "new").mkdir()
            yield Path(scratch, "new", path.name)
    except OSError as error:
        raise WatchogError(f"Cannot write {path}: {error.strerror or error}.") from error


def _install(draft: Path, path: Path, private: bool = False) -> None:
    mode = stat.S_IMODE((path if path.exists() else draft).stat().st_mode)
    # Some file systems, such as FAT, have no permissions to set.
    with suppress(PermissionError):
        draft.chmod(mode & stat.S_IRWXU if private else mode)
    draft.replace(path)
