"""Equations 4 to 7 applied to a task, whether it has one label an example or several."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from watchog.training import losses
from watchog.training.settings import TrainSettings


@dataclass(frozen=True)
class PseudoLabels:
    confidences: Tensor
    """What the model made of the first view, for each example and label."""
    thresholds: Tensor
    """τ · prop(c), for each label."""
    multi_label: bool


def class_thresholds(confidences: Tensor, multi_label: bool, settings: TrainSettings) -> Tensor:
    if multi_label:
        counts = (confidences > 0.5).sum(dim=0)
    else:
        counts = (
            _with_other(confidences).argmax(dim=1).bincount(minlength=confidences.shape[1] + 1)[:-1]
        )
    return settings.unlabelled_threshold * losses.class_proportions(counts)


def unlabelled_loss(labels: PseudoLabels, logits: Tensor, settings: TrainSettings) -> Tensor:
    """The mean loss of the second view's logits."""
    confidences, thresholds = labels.confidences.to(logits), labels.thresholds.to(logits)
    n_examples, full = len(confidences), settings.unlabelled_threshold
    if labels.multi_label:
        # Each label is a choice of its own, between that label and `other`.
        own, other = logits[:, :-1], logits[:, -1:]
        logits = torch.stack([own, other.expand_as(own)], dim=2).reshape(-1, 2)
        confidences, thresholds = confidences.reshape(-1, 1), thresholds.repeat(n_examples)[:, None]
    first = _with_other(confidences)
    match settings.unlabelled_method:
        case "consistency":
            each = losses.consistency_loss(first, logits.softmax(dim=1))
        case "fixed":
            each = losses.hard_pseudo_label_loss(first, logits, full)
        case "balanced":
            # `other` is no class to even out, so it keeps the full threshold.
            thresholds = functional.pad(thresholds, (0, 1), value=full)
            each = losses.soft_pseudo_label_loss(first, logits, thresholds)
    return each.sum() / n_examples


def _with_other(confidences: Tensor) -> Tensor:
    return torch.cat([confidences, (1 - confidences.sum(dim=1, keepdim=True)).relu()], dim=1)
