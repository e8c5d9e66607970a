"""The losses. Equation numbers are those of Miao and Wang's Watchog paper."""

import torch
from torch import Tensor
from torch.nn import functional


def contrastive_loss(vectors: Tensor, positives: Tensor, temperature: float) -> Tensor:
    """Equations 1 to 3: the mean of each positive pair's loss, with cosine similarity.

    `positives[i, j]` weighs the pair. With only each column's other view, this is Equation 2;
    with shared headers too, Equation 3. The denominator includes the positive, as in SimCLR, and
    each column's positives share one vote, so that a common header does not drown the rest.
    """
    unit = functional.normalize(vectors, dim=1)
    is_self = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
    similarity = (unit @ unit.T / temperature).masked_fill(is_self, -1e4)
    positives = positives.masked_fill(is_self, 0)
    n_positives = positives.sum(dim=1)
    losses = -(similarity.log_softmax(dim=1) * positives).sum(dim=1)
    return (losses / n_positives.clamp(min=1e-6)).sum() / (n_positives > 0).sum().clamp(min=1)


def weigh_by_context(positives: Tensor, same_column: Tensor, contexts: Tensor) -> Tensor:
    """Section 3.3: a shared header counts as much as the two tables' contexts are alike."""
    unit = functional.normalize(contexts, dim=1)
    return torch.where(same_column, 1.0, positives * (unit @ unit.T).clamp(min=0))


def partial_label_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Minus the log of the probability of the labels that fit, for each example.

    With one label that fits, this is the cross-entropy of Equation 8.
    """
    return -(logits.log_softmax(dim=1) + targets.log()).logsumexp(dim=1)


def multi_label_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Rank every true label above `other`, and `other` above the rest, for each example.

    Unlike a sum of binary cross-entropies, many absent labels do not outweigh a few true ones.
    """
    margins, is_true = logits[:, :-1] - logits[:, -1:], targets[:, :-1] > 0
    too_low = (-margins).masked_fill(~is_true, -1e4).logsumexp(dim=1)
    too_high = margins.masked_fill(is_true, -1e4).logsumexp(dim=1)
    return functional.softplus(too_low) + functional.softplus(too_high)


def consistency_loss(first: Tensor, second: Tensor) -> Tensor:
    """Equation 4: the squared distance between two views' distributions, for each example."""
    return (first - second).square().sum(dim=1)


def hard_pseudo_label_loss(first: Tensor, second_logits: Tensor, threshold: float) -> Tensor:
    """Equation 5: where the first view is sure enough, its best class is the second's label."""
    confidence, label = first.max(dim=1)
    losses = functional.cross_entropy(second_logits, label, reduction="none")
    return (confidence >= threshold) * losses


def soft_pseudo_label_loss(first: Tensor, second_logits: Tensor, thresholds: Tensor) -> Tensor:
    """Equation 6: the first view's distribution is the label, if it passes its class's threshold.

    `thresholds` holds τ · prop(c) for each class, in one row or in a row for each example.
    """
    confidence, label = first.max(dim=1)
    threshold = thresholds.expand_as(first).gather(1, label[:, None])[:, 0]
    losses = functional.cross_entropy(second_logits, first, reduction="none")
    return (confidence >= threshold) * losses


def class_proportions(counts: Tensor) -> Tensor:
    """Equation 7: how often each class is predicted, relative to the commonest."""
    return counts / counts.max().clamp(min=1)
