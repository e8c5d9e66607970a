"""Steps that write files into a folder, and are skipped when they have already run."""

import json
from collections.abc import Callable
from hashlib import sha256
from logging import getLogger
from pathlib import Path
from typing import Any, NamedTuple

from watchog.errors import OnError, UsageError, WatchogError
from watchog.output import check_destination, is_empty_folder, replacing
from watchog.wiki.workers import report, stamp

logger = getLogger(__name__)

STEPS_VERSION = 1


class Step(NamedTuple):
    outputs: list[Path]
    work: Callable[[OnError], object]
    """It takes the handler for bad input."""
    inputs: list[Path]
    settings: object = None


class Steps:
    """`build.json` lists each step that has started, under the name of its first output."""

    def __init__(self, folder: Path, overwrite: bool, on_error: OnError) -> None:
        self._folder, self._overwrite, self._on_error = folder, overwrite, on_error
        self._manifest = folder / "build.json"
        self._steps: dict[str, dict[str, Any]] = {}
        if folder.is_file():
            raise UsageError(f"{folder} is a file: name a folder.")
        if self._manifest.exists():
            self._steps = _read_manifest(self._manifest)
        else:
            check_destination(folder, overwrite)

    @property
    def n_problems(self) -> int:
        return sum(step["problems"] for step in self._steps.values())

    def check(self, step: Step, inputs: list[Path]) -> None:
        """Refuse, before any work, a step that would replace an input or a file of the user's."""
        for path in step.outputs:
            check_destination(path, True, inputs)
        self._check_own(step)

    def _check_own(self, step: Step) -> None:
        entry = self._steps.get(self._name(step))
        for path in step.outputs:
            if not path.exists(follow_symlinks=False) or is_empty_folder(path):
                continue
            # `train` and `review` save models too, so a model is the build's while unchanged.
            if entry is None or (path.is_dir() and entry.get("model") != _model_checksum(path)):
                raise UsageError(f"{path} was not written by `wiki build`: move it away.")

    def run(self, step: Step) -> None:
        """Do the step's work, unless it last ran on the same inputs."""
        name, (outputs, work, inputs, settings) = self._name(step), step
        digest = sha256(ascii([settings, *map(stamp, inputs)]).encode()).hexdigest()
        earlier = self._steps.get(name, {})
        if earlier.get("inputs") and all(map(Path.exists, outputs)):
            if earlier["inputs"] == digest:
                logger.info("%s is up to date.", name)
                if count := earlier["problems"]:
                    first = earlier["first_problem"]
                    report(
                        f"{name} was made with {count} problems. The first: {first}", self._on_error
                    )
                return
            if not self._overwrite:
                raise UsageError(
                    f"{outputs[0]} was made from other inputs or options: "
                    "choose another folder, or pass --overwrite."
                )
        self._check_own(step)  # Again, since the earlier steps may have taken hours.
        entry: dict[str, Any] = {"inputs": digest, "problems": 0}

        def on_error(error: WatchogError) -> None:
            entry["problems"] += 1
            entry.setdefault("first_problem", str(error))
            report(str(error), self._on_error)

        logger.info("Making %s.", name)
        self._save(name, earlier | {"inputs": None, "problems": 0})
        work(on_error)
        if outputs[0].is_dir():
            entry["model"] = _model_checksum(outputs[0])
        self._save(name, entry)

    def _name(self, step: Step) -> str:
        return step.outputs[0].relative_to(self._folder).as_posix()

    def _save(self, name: str, entry: dict[str, Any]) -> None:
        self._steps[name] = entry
        with replacing(self._manifest, overwrite=True) as draft:
            draft.write_text(json.dumps({"version": STEPS_VERSION, "steps": self._steps}, indent=1))


def _model_checksum(folder: Path) -> str:
    manifest = folder / "model.json"
    return sha256(manifest.read_bytes()).hexdigest() if manifest.is_file() else ""


def _read_manifest(path: Path) -> dict[str, dict[str, Any]]:
    try:
        manifest = json.loads(path.read_bytes())
    except OSError, ValueError:
        manifest = None
    match manifest:
        case {"version": int(version), "steps": dict(steps)} if version <= STEPS_VERSION:
            return steps
    raise WatchogError(f"{path} is damaged, or needs a newer Watchog: choose another folder.")
