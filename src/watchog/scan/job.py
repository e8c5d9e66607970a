"""What every worker is told once."""

import hashlib
import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from zlib import crc32

from watchog.io import ReadOptions
from watchog.labels import Answer, Corrections
from watchog.model.folder import ModelFolder
from watchog.model.task import Label
from watchog.scan.sources import Source


@dataclass(frozen=True, kw_only=True)
class Job:
    """It carries the model itself, so a cluster's nodes need no copy of its folder."""

    sources: dict[str, Source] = field(repr=False)
    model: ModelFolder = field(repr=False)
    corrections: Corrections
    options: ReadOptions
    headers: bool
    samples: bool
    schemas: bool

    def fingerprint(self) -> str:
        """A digest of everything that bears on every table's result."""
        model = [
            self.model.encoder,
            {name: asdict(task) for name, task in self.model.tasks.items()},
            {name: crc32(content) for name, content in self.model.files.items()},
        ]
        reading = asdict(self.options) | {"time_limit": None}
        return digest(
            [version("watchog"), model, reading, self.headers, self.samples, self.schemas]
        )

    def label_fingerprints(self) -> dict[str, str]:
        """A digest of people's answers, for each table id or absolute path that has some."""
        answers: dict[str, list[Answer]] = defaultdict(list)
        for answer in self.corrections.answers:
            for name in {answer.snapshot.table.id, *answer.snapshot.locations}:
                answers[name].append(answer)
        return {name: Corrections(found).fingerprint() for name, found in answers.items()}

    def types(self) -> dict[str, Label]:
        """The model's types, and those that people made."""
        known = self.model.tasks["types"].labels if "types" in self.model.tasks else []
        made = self.corrections.new_labels.get("types", [])
        return {label.name: label for label in [*known, *made]}


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
