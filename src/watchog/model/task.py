"""A model's labels for one task (types or relations), and how its scores become confidences."""

from dataclasses import asdict, dataclass, field
from functools import cached_property, reduce
from operator import iadd
from typing import Any, Self

import numpy as np

from watchog.model.arrays import Floats
from watchog.model.hierarchy import Hierarchy
from watchog.model.rescoring import Groups, Rescoring


@dataclass(frozen=True)
class Label:
    name: str
    description: str | None = None
    example: str | None = None
    iri: str | None = None
    personal: bool = False
    parent: str | None = None
    """The broader type that this is a kind of."""


@dataclass(frozen=True)
class Calibration:
    weights: list[float] = field(default_factory=lambda: [1.0])
    """An inverse temperature for each member: the deep part, then any wide part, then the rest."""
    bias: float = 0.0
    """How much every label is favoured over `other`."""
    threshold: float = 0.5
    """The confidence below which the model abstains."""
    label_biases: list[float] = field(default_factory=list)
    """For a multi-label task, what each label adds to `bias`: in effect a threshold of its own."""


@dataclass(frozen=True)
class Task:
    labels: list[Label]
    """Logits have one more column than this has labels: the last is for `other`."""
    multi_label: bool = False
    calibration: Calibration = field(default_factory=Calibration)
    rescoring: Rescoring | None = None
    header_only: Calibration | None = None
    """For columns with no values. Without it, such a column gets no type."""

    @property
    def names(self) -> list[str]:
        return [label.name for label in self.labels]

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy({label.name: label.parent for label in self.labels})

    def confidences(self, member_logits: list[Floats]) -> Floats:
        """Each label's probability. For a single-label task, `other` has what is left of 1."""
        members = zip(self.calibration.weights, member_logits, strict=True)
        logits = reduce(iadd, (np.multiply(x, weight, dtype=np.float64) for weight, x in members))
        # In place, since a batch's pairs of columns make these arrays large.
        odds: Floats = logits[:, :-1] - logits[:, -1:]
        odds += self.calibration.bias
        if self.calibration.label_biases:
            odds += self.calibration.label_biases
        np.exp(odds.clip(-600, 600, out=odds), out=odds)
        odds /= 1 + (odds if self.multi_label else odds.sum(axis=1, keepdims=True))
        return odds

    def final_confidences(self, member_logits: list[Floats], groups: Groups) -> Floats:
        """From the logits of whole groups, the confidences of the examples asked about."""
        first = self.confidences(member_logits)
        if self.rescoring is None:
            return first[groups.asked]
        asked = [logits[groups.asked] for logits in member_logits]
        shares = self.rescoring.shares(self.rescoring.clues(asked, groups.others(first)))
        return np.asarray(shares * first[groups.asked].sum(axis=1, keepdims=True))

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        stored["second_look"] = stored.pop("rescoring")
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        labels = [Label(**label) for label in stored["labels"]]
        rescoring = Rescoring(**stored["second_look"]) if stored.get("second_look") else None
        header_only = Calibration(**stored["header_only"]) if stored.get("header_only") else None
        calibration = Calibration(**stored["calibration"])
        return cls(labels, stored["multi_label"], calibration, rescoring, header_only)
