"""Fitting a task's calibration, and its threshold for abstaining, on validation examples."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from watchog.model.arrays import Bools, Floats
from watchog.model.task import Calibration, Task
from watchog.training.fitting import fit_logistic

_THRESHOLDS = sorted(np.arange(0.2, 0.951, 0.025).round(3).tolist(), key=lambda t: abs(t - 0.5))
_PRIOR_STRENGTH = 4.0
"""In examples' worth of loss. It keeps a handful of easy examples from making a model certain."""


def uncalibrated(task: Task, n_members: int) -> Task:
    return replace(task, calibration=Calibration([1 / n_members] * n_members))


def calibrate(task: Task, member_logits: list[Floats], targets: Floats) -> tuple[Task, float]:
    """The task with the calibration that fits best, and its mean loss there."""
    fits = targets > 0
    # A feature for each member's log odds against `other`, and one that favours every label.
    is_label = np.broadcast_to(np.arange(fits.shape[1]) < len(task.labels), fits.shape)
    features = np.stack([*(z - z[:, -1:] for z in member_logits), is_label], -1, dtype=np.float64)
    features, is_right = (
        (features[is_label], fits[is_label]) if task.multi_label else (features, fits)
    )
    features = features.reshape(is_right.size, -1)
    start = np.array([*uncalibrated(task, len(member_logits)).calibration.weights, 0])
    weights, loss = fit_logistic(features, is_right, start, _PRIOR_STRENGTH, log_scale=start > 0)

    calibration = Calibration(weights[:-1].tolist(), float(weights[-1]))
    if task.multi_label:
        biases = _label_biases(features @ weights, is_right, len(task.labels))
        calibration = replace(calibration, label_biases=biases)
    task = replace(task, calibration=calibration)
    threshold = best_threshold(task.confidences(member_logits), fits, task.multi_label)
    return replace(task, calibration=replace(calibration, threshold=threshold)), loss / len(fits)


def _label_biases(log_odds: Floats, is_true: Bools, n_labels: int) -> list[float]:
    """With a standard normal prior on each. The arrays hold each example's labels in turn."""
    which = sparse.kron(np.ones((len(is_true) // n_labels, 1)), sparse.eye_array(n_labels), "csr")
    fit = fit_logistic(which, is_true, np.zeros(n_labels), 0.5, offsets=log_odds)
    return list(fit.weights.tolist())


def best_threshold(confidences: Floats, fits: Bools, multi_label: bool) -> float:
    """The threshold that does best, where a wrong answer costs what a right one earns.

    For several labels, the one with the best micro F1. Either way it leaves one half only for
    a gain that is more than chance.
    """
    is_right = fits[:, :-1]
    if not multi_label:
        rows, best = np.arange(len(fits)), confidences.argmax(axis=1)
        # Where `other` fits too, nobody knows whether the answer is right.
        is_judged = ~(is_right[rows, best] & fits[:, -1])
        confidences, is_right = confidences[rows, best][is_judged], is_right[rows, best][is_judged]

    def merit(threshold: float) -> float:
        is_named = confidences >= threshold
        n_right, n_named = (is_named & is_right).sum(), is_named.sum()
        chance = np.sqrt((is_named != (confidences >= 0.5)).sum())
        if multi_label:
            return float(2 * n_right - chance / 2) / max(int(n_named + is_right.sum()), 1)
        return float(2 * n_right - n_named - chance)

    return float(max(_THRESHOLDS, key=merit))
