"""Steps that write files into a folder, and are skipped when they have already run."""

import json
from collections.abc import Callable, Iterable
from hashlib import sha256
from logging import getLogger
from pathlib import Path
from typing import Any

from watchog.errors import OnError, UsageError, WatchogError
from watchog.output import check_destination, replacing
from watchog.wiki.streams import report

logger = getLogger(__name__)

STEPS_VERSION = 1


class Steps:
    def __init__(self, folder: Path, overwrite: bool, on_error: OnError) -> None:
        self._folder, self._overwrite, self._on_error = folder, overwrite, on_error
        self._manifest = folder / "build.json"
        self._done: dict[str, dict[str, Any]] = {}
        if folder.is_file():
            raise UsageError(f"{folder} is a file: name a folder.")
        if self._manifest.exists():
            self._done = _read_manifest(self._manifest)
        else:
            check_destination(folder, overwrite)
            self._save()

    @property
    def n_problems(self) -> int:
        return sum(step["problems"] for step in self._done.values())

    def run(
        self,
        outputs: list[Path],
        work: Callable[[OnError], object],
        inputs: Iterable[Path],
        settings: object = None,
    ) -> None:
        """Call `work` with a handler for bad input, unless it last ran on the same inputs."""
        name = outputs[0].relative_to(self._folder).as_posix()
        stamp = sha256(ascii([settings, *map(_stamp, inputs)]).encode()).hexdigest()
        earlier = self._done.get(name)
        if earlier and all(map(Path.exists, outputs)):
            if earlier["inputs"] == stamp:
                logger.info("%s is up to date.", name)
                if earlier["problems"]:
                    count, first = earlier["problems"], earlier["first_problem"]
                    report(
                        f"{name} was made with {count} problems. The first: {first}", self._on_error
                    )
                return
            if not self._overwrite:
                raise UsageError(
                    f"{outputs[0]} was made from other inputs or options: "
                    "choose another folder, or pass --overwrite."
                )
        record: dict[str, Any] = {"inputs": stamp, "problems": 0}

        def on_error(error: WatchogError) -> None:
            record["problems"] += 1
            record.setdefault("first_problem", str(error))
            report(str(error), self._on_error)

        logger.info("Making %s.", name)
        work(on_error)
        self._done[name] = record
        self._save()

    def _save(self) -> None:
        with replacing(self._manifest, overwrite=True) as draft:
            draft.write_text(json.dumps({"version": STEPS_VERSION, "steps": self._done}, indent=1))


def _stamp(path: Path) -> tuple[object, ...]:
    try:
        status = path.stat()
    except OSError as error:
        raise WatchogError(f"Cannot read {path}: {error.strerror}.") from error
    return path.name, status.st_size, status.st_mtime_ns


def _read_manifest(path: Path) -> dict[str, dict[str, Any]]:
    try:
        manifest = json.loads(path.read_bytes())
    except OSError, ValueError:
        manifest = None
    match manifest:
        case {"version": int(version), "steps": dict(steps)} if version <= STEPS_VERSION:
            return steps
    raise WatchogError(f"{path} is damaged, or needs a newer Watchog: choose another folder.")
