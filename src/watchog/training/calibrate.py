"""Fitting a task's calibration, and its threshold for abstaining, on validation examples."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from watchog.model.arrays import Bools, Floats
from watchog.model.task import Calibration, Task

_THRESHOLDS = sorted(np.arange(0.2, 0.951, 0.025).round(3).tolist(), key=lambda t: abs(t - 0.5))
_NEWTON_STEPS = 12
_PRIOR_STRENGTH = 4.0
"""In examples' worth of loss. It keeps a handful of easy examples from making a model certain."""


def uncalibrated(task: Task, n_members: int) -> Task:
    return replace(task, calibration=Calibration([1 / n_members] * n_members))


def calibrate(task: Task, member_logits: list[Floats], targets: Floats) -> tuple[Task, float]:
    """The task with the calibration that fits best, and its mean loss there."""
    fits = targets > 0
    margins = [logits[:, :-1] - logits[:, -1:] for logits in member_logits]
    start = np.array([*np.log(uncalibrated(task, len(member_logits)).calibration.weights), 0])

    def with_parameters(parameters: Floats) -> Task:
        weights, bias = np.exp(parameters[:-1]).tolist(), float(parameters[-1])
        return replace(task, calibration=Calibration(weights, bias))

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        confidences = with_parameters(parameters).confidences(member_logits)
        loss, slopes = _log_loss(confidences, fits, task.multi_label)
        by_weight = [np.einsum("ij,ij", slopes, each) for each in margins]
        gradient = np.append(np.exp(parameters[:-1]) * by_weight, slopes.sum())
        loss += _PRIOR_STRENGTH * np.square(parameters - start).sum()
        gradient += _PRIOR_STRENGTH * 2 * (parameters - start)
        return loss / len(fits), gradient / len(fits)

    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-4)
    task = with_parameters(best.x)
    if task.multi_label:
        biases = _label_biases(task.confidences(member_logits), fits[:, :-1])
        task = replace(task, calibration=replace(task.calibration, label_biases=biases))
    threshold = best_threshold(task.confidences(member_logits), fits, task.multi_label)
    return replace(task, calibration=replace(task.calibration, threshold=threshold)), best.fun


def _label_biases(confidences: Floats, is_true: Bools) -> list[float]:
    """Newton's method on each label's log loss, with a standard normal prior on its bias."""
    log_odds, biases = logit(confidences), np.zeros(confidences.shape[1])
    for _ in range(_NEWTON_STEPS):
        shifted = expit(log_odds + biases)
        slope = (shifted - is_true).sum(axis=0) + biases
        biases -= (slope / ((shifted * (1 - shifted)).sum(axis=0) + 1)).clip(-1, 1)
    return list(biases.tolist())


def _log_loss(confidences: Floats, fits: Bools, multi_label: bool) -> tuple[float, Floats]:
    """The total loss, and its slope in each example's log odds of each label."""
    if multi_label:
        likelihoods = np.where(fits[:, :-1], confidences, 1 - confidences)
        slopes = (confidences - fits[:, :-1]) * likelihoods
    else:
        fitting, other = confidences * fits[:, :-1], 1 - confidences.sum(axis=1, keepdims=True)
        likelihoods = fitting.sum(axis=1, keepdims=True) + other * fits[:, -1:]
        slopes = confidences * likelihoods - fitting
    # No single example can cost without limit.
    likelihoods += 1e-6
    return float(-np.log(likelihoods).sum()), slopes / likelihoods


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
            return float((2 * n_right - chance / 2) / max(n_named + is_right.sum(), 1))
        return float(2 * n_right - n_named - chance)

    return float(max(_THRESHOLDS, key=merit))
