"""The model folder: `model.json`, and the weight and graph files that it lists. Never a pickle."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from zlib import crc32

import safetensors.numpy
from numpy.typing import NDArray

from watchog.errors import UsageError, WatchogError
from watchog.model.task import Calibration, Label, Task
from watchog.output import refuse_to_overwrite, replacing

FORMAT_VERSION = 1
BUILT_IN = Path(__file__).parent.parent / "builtin"
MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
_COMPANION = "companion."


@dataclass(frozen=True)
class ModelFolder:
    encoder: dict[str, Any]
    """The encoder's `kind`, and the settings that its inputs are made with."""
    tasks: dict[str, Task]
    """`types`, `relations`, both, or neither for an encoder that is only pre-trained."""
    files: dict[str, bytes] = field(repr=False)
    facts: dict[str, Any]
    """How the model was made, for its card."""

    def tensors(self) -> dict[str, NDArray[Any]]:
        return safetensors.numpy.load(self.files[WEIGHTS])

    def companion(self) -> Self | None:
        """The second model whose answers are mixed in, if there is one."""
        if "companion" not in self.encoder:
            return None
        files = {
            name.removeprefix(_COMPANION): content
            for name, content in self.files.items()
            if name.startswith(_COMPANION)
        }
        return replace(self, encoder=self.encoder["companion"], files=files)

    def with_companion(self, companion: Self) -> Self:
        # Further training starts from the main encoder alone, so only the graphs are needed.
        files = companion.files | {WEIGHTS: safetensors.numpy.save({})}
        return replace(
            self,
            encoder=self.encoder | {"companion": companion.encoder},
            files=self.files | {_COMPANION + name: content for name, content in files.items()},
        )

    def without_companion(self) -> Self:
        """For its encoder only: the tasks' calibration counts on the companion."""
        return replace(
            self,
            encoder={key: value for key, value in self.encoder.items() if key != "companion"},
            files={k: v for k, v in self.files.items() if not k.startswith(_COMPANION)},
        )

    def is_consistent(self) -> bool:
        """Whether the manifest, which has no checksum, describes an encoder and lists its files."""
        needed = {WEIGHTS, "encoder.onnx", *(f"{task}.onnx" for task in self.tasks)}
        return self.encoder.get("kind") in ("fast", "transformer") and needed <= self.files.keys()

    @classmethod
    def read(cls, path: str | Path | None = None) -> Self:
        path = BUILT_IN if path is None else Path(path)
        if not (path / MANIFEST).is_file():
            raise WatchogError(f"{path} is not a model folder: it has no {MANIFEST}.")
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise WatchogError(
                    f"The model in {path} is from a newer Watchog "
                    f"(format {manifest['format_version']}): upgrade to use it."
                )
            files = {name: (path / Path(name).name).read_bytes() for name in manifest["files"]}
            for name, content in files.items():
                if crc32(content) != manifest["files"][name]:
                    raise WatchogError(f"The model in {path} is damaged: {name} has changed.")
            tasks = {name: _parse_task(task) for name, task in manifest["tasks"].items()}
            folder = cls(manifest["encoder"], tasks, files, manifest["facts"])
            if not folder.is_consistent():
                raise ValueError
            return folder
        except OSError as error:
            problem = f"cannot read {error.filename} ({error.strerror})"
            raise WatchogError(f"The model in {path} is damaged: {problem}.") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            problem = f"{MANIFEST} is not valid"
            raise WatchogError(f"The model in {path} is damaged: {problem}.") from error

    def write(self, path: Path, card: str, *, overwrite: bool = False) -> None:
        manifest = {
            "format_version": FORMAT_VERSION,
            "encoder": self.encoder,
            "files": {name: crc32(content) for name, content in self.files.items()},
            "facts": self.facts,
            "tasks": {name: asdict(task) for name, task in self.tasks.items()},
        }
        check_destination(path, overwrite)
        with replacing(path, overwrite=overwrite) as draft:
            draft.mkdir()
            for name, content in self.files.items():
                (draft / name).write_bytes(content)
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
            (draft / "README.md").write_text(card, "utf-8", "backslashreplace")


def check_destination(path: Path, overwrite: bool) -> None:
    """Even when asked to overwrite, replace only a model: a slip must not cost a data folder."""
    is_model = (path / MANIFEST).is_file()
    if path.is_file() or (path.is_dir() and any(path.iterdir()) and not is_model):
        raise UsageError(f"{path} exists and is not a model folder: choose another path.")
    refuse_to_overwrite(path, overwrite)


def _parse_task(task: dict[str, Any]) -> Task:
    labels = [Label(**label) for label in task["labels"]]
    return Task(labels, task["multi_label"], Calibration(**task["calibration"]))
