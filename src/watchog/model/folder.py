"""The model folder: `model.json`, and the weight and graph files that it lists. Never a pickle."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from zlib import crc32

import safetensors.numpy
from numpy.typing import NDArray

from watchog.errors import UsageError, WatchogError
from watchog.model import kernel_ridge
from watchog.model.card import model_card
from watchog.model.task import Task
from watchog.output import check_destination, is_empty_folder, replacing_folder
from watchog.table import TASKS

FORMAT_VERSION = 4
BUILT_IN = Path(__file__).parent.parent / "builtin"
MANIFEST = "model.json"
CARD = "README.md"
WEIGHTS = "weights.safetensors"
_MEMBER_PREFIX = "companion-"


@dataclass(frozen=True)
class ModelFolder:
    encoder: dict[str, Any]
    """The encoder's `kind`, and the settings that its inputs are made with."""
    tasks: dict[str, Task]
    """`types`, `relations`, both, or neither for an encoder that is only pre-trained."""
    files: dict[str, bytes] = field(repr=False)
    facts: dict[str, Any]
    """How the model was made, for its card. Any `notes` among them are added to it as they are."""
    _stored_card: str = field(default="", init=False, repr=False, compare=False)
    """The card that was read with it. A changed copy does not inherit this, and so gets its own."""
    is_built_in: bool = field(default=False, init=False, compare=False)
    """A changed copy does not inherit this either."""

    def card(self) -> str:
        return self._stored_card or model_card(self.encoder["kind"], self.tasks, self.facts)

    def tensors(self) -> dict[str, NDArray[Any]]:
        return safetensors.numpy.load(self.files[WEIGHTS])

    def with_tensors(self, tensors: dict[str, NDArray[Any]]) -> Self:
        return replace(self, files=self.files | {WEIGHTS: safetensors.numpy.save(tensors)})

    def require_labels(self) -> None:
        if not self.tasks:
            raise UsageError("This model is only pre-trained: give it to `watchog train --from`.")

    def members(self) -> list[Self]:
        """The further members of an ensemble, whose logits are mixed with this one's."""
        return [
            replace(self, encoder=encoder, files=self._files_after(f"{_MEMBER_PREFIX}{number}."))
            for number, encoder in enumerate(self.encoder.get("companions", ()))
        ]

    def with_members(self, members: Sequence[Self]) -> Self:
        if not members:
            return self
        files = dict(self.files)
        for number, member in enumerate(members):
            files |= {f"{_MEMBER_PREFIX}{number}.{name}": x for name, x in member.files.items()}
        encoder = self.encoder | {"companions": [member.encoder for member in members]}
        return replace(self, encoder=encoder, files=files)

    def without_members(self) -> Self:
        """For its encoder only: the tasks' calibration counts on every member."""
        return replace(
            self,
            encoder={key: value for key, value in self.encoder.items() if key != "companions"},
            files={k: v for k, v in self.files.items() if not k.startswith(_MEMBER_PREFIX)},
        )

    def encoder_only(self) -> Self:
        folder = self.without_members()
        heads = [f"{name}.onnx" for name in (*TASKS, "subjects")]
        files = {name: content for name, content in folder.files.items() if name not in heads}
        of_tasks = ("heads.", "wide.", kernel_ridge.STORED_AS)
        tensors = {k: v for k, v in self.tensors().items() if not k.startswith(of_tasks)}
        return replace(folder, tasks={}, files=files).with_tensors(tensors)

    def _files_after(self, prefix: str) -> dict[str, bytes]:
        return {k.removeprefix(prefix): v for k, v in self.files.items() if k.startswith(prefix)}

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
            tasks = {name: Task.from_json(task) for name, task in manifest["tasks"].items()}
            folder = cls(manifest["encoder"], tasks, files, manifest["facts"])
            if not folder.is_consistent():
                raise ValueError
            with suppress(OSError):
                card = (path / CARD).read_text("utf-8", "replace")
                object.__setattr__(folder, "_stored_card", card)
            object.__setattr__(folder, "is_built_in", path == BUILT_IN)
            return folder
        except OSError as error:
            problem = f"cannot read {error.filename} ({error.strerror})"
            raise WatchogError(f"The model in {path} is damaged: {problem}.") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            problem = f"{MANIFEST} is not valid"
            raise WatchogError(f"The model in {path} is damaged: {problem}.") from error

    def write(self, path: str | Path, card: str | None = None, *, overwrite: bool = False) -> None:
        """Write the model with its own card, or with `card`. Other files in the folder stay."""
        path = Path(path)
        manifest = {
            "format_version": FORMAT_VERSION,
            "encoder": self.encoder,
            "files": {name: crc32(content) for name, content in self.files.items()},
            "facts": self.facts,
            "tasks": {name: task.to_json() for name, task in self.tasks.items()},
        }
        with replacing_folder(path, own=check_model_destination(path, overwrite)) as draft:
            for name, content in self.files.items():
                (draft / name).write_bytes(content)
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
            (draft / CARD).write_text(card or self.card(), "utf-8", "backslashreplace")


def check_model_destination(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> list[str]:
    """The files at `path` that a new model may replace: those of an earlier one, and no others."""
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        is_model = manifest.keys() >= {"format_version", "encoder", "tasks"}
        own = [MANIFEST, CARD, *(Path(name).name for name in manifest["files"])] * is_model
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        own = []
    if not own and path.exists() and not is_empty_folder(path):
        raise UsageError(f"{path} exists and is not a model folder: choose another path.")
    inputs = list(inputs)
    for each in (path, *(path / name for name in own)):
        check_destination(each, overwrite, inputs)
    return own
