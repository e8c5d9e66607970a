"""Each equation against values worked out with `math`."""

from math import exp, log

import pytest
import torch

from watchog.training.pretrain import contrastive_loss, positive_key, weigh_by_context
from watchog.training.semi_supervised import (
    PseudoLabels,
    class_proportions,
    class_thresholds,
    consistency_loss,
    hard_pseudo_label_loss,
    soft_pseudo_label_loss,
    unlabelled_loss,
)
from watchog.training.settings import TrainSettings
from watchog.training.supervised import binary_loss, partial_label_loss, ranking_loss


def positives(groups):
    groups = torch.tensor(groups)
    return (groups[:, None] == groups).float()


def logits(*distributions):
    return torch.tensor(distributions).log() + 3


def test_equations_1_and_2_with_two_views_of_two_columns():
    # Each vector's other view has cosine 1, and both negatives 0. Lengths must not matter.
    vectors = torch.tensor([[1.0, 0], [0, 2], [3, 0], [0, 1]])
    expected = -log(exp(2) / (exp(2) + 2))
    loss = contrastive_loss(vectors, positives([0, 1, 0, 1]), temperature=0.5)
    assert loss.item() == pytest.approx(expected)


def test_equation_3_makes_columns_with_one_header_positives():
    vectors = torch.tensor([[1.0, 0], [0, 2], [3, 0], [0, 1]])
    denominator = exp(2) + 2
    expected = -(log(exp(2) / denominator) + 2 * log(1 / denominator)) / 3
    loss = contrastive_loss(vectors, positives([0, 0, 0, 0]), temperature=0.5)
    assert loss.item() == pytest.approx(expected)


def test_a_column_that_one_view_dropped_is_only_a_negative():
    vectors = torch.tensor([[1.0, 0], [1, 0], [0, 1]])
    loss = contrastive_loss(vectors, positives([0, 0, 1]), temperature=1)
    assert loss.item() == pytest.approx(-log(exp(1) / (exp(1) + 1)))


def test_context_similarity_weighs_header_positives_but_not_views():
    contexts = torch.tensor([[1.0, 0], [3, 4], [-1, 0]])
    same_column = positives([0, 1, 0]).bool()
    weights = weigh_by_context(torch.ones(3, 3), same_column, contexts)
    assert weights.flatten().tolist() == pytest.approx([1, 0.6, 1, 0.6, 1, 0, 1, 0, 1])


def test_header_keys():
    assert positive_key(" Population 2010") == positive_key("population_1999")
    assert positive_key("Name") != positive_key("Team")
    assert [positive_key(h) for h in ("", " ", "col1", "Unnamed: 0", "V2", "7")] == [""] * 6


def test_partial_labels_sum_the_probabilities_that_fit():
    targets = torch.tensor([[1.0, 0, 0], [0, 1, 1], [0.5, 0, 1]])
    loss = partial_label_loss(logits(*[[0.2, 0.5, 0.3]] * 3), targets)
    assert loss.tolist() == pytest.approx([-log(0.2), -log(0.8), -log(0.4)], abs=1e-6)


def test_multi_label_loss_ranks_around_other():
    loss = ranking_loss(torch.tensor([[3.0, 2, 0, 1]]), torch.tensor([[1.0, 1, 0, 0]]))
    assert loss.item() == pytest.approx(log(1 + exp(-2) + exp(-1)) + log(1 + exp(-1)))


def test_binary_loss_sums_each_labels_cross_entropy():
    loss = binary_loss(torch.tensor([[3.0, 2, 0, 1]]), torch.tensor([[1.0, 0, 0, 0]]))
    assert loss.item() == pytest.approx(log(1 + exp(-2)) + log(1 + exp(1)) + log(1 + exp(-1)))


def test_equation_4():
    loss = consistency_loss(torch.tensor([[0.9, 0.1]]), torch.tensor([[0.6, 0.4]]))
    assert loss.item() == pytest.approx(0.18)


def test_equation_5_masks_each_example():
    first = torch.tensor([[0.96, 0.04], [0.3, 0.7]])
    loss = hard_pseudo_label_loss(first, logits([0.8, 0.2], [0.5, 0.5]), 0.95)
    assert loss.tolist() == pytest.approx([-log(0.8), 0], abs=1e-6)


def test_equations_6_and_7_let_a_rare_class_through():
    proportions = class_proportions(torch.tensor([8, 2]))
    assert proportions.tolist() == [1, 0.25]
    first = torch.tensor([[0.7, 0.3], [0.3, 0.7]])
    loss = soft_pseudo_label_loss(first, logits([0.5, 0.5], [0.2, 0.8]), 0.95 * proportions)
    assert loss.tolist() == pytest.approx([0, -0.3 * log(0.2) - 0.7 * log(0.8)], abs=1e-6)


def test_multi_label_pseudo_labels_have_a_threshold_each():
    settings = TrainSettings(unlabelled_threshold=0.9)
    epoch = torch.tensor([[0.8, 0.6], [0.8, 0.1]])
    thresholds = class_thresholds(epoch, True, settings)
    assert thresholds.tolist() == pytest.approx([0.9, 0.45])
    # 0.8 misses its label's threshold and 0.6 passes its own. The student says 3/4 to that one.
    student = torch.tensor([[5.0, log(3), 0]])
    loss = unlabelled_loss(PseudoLabels(epoch[:1], thresholds, True), student, settings)
    assert loss.item() == pytest.approx(-0.6 * log(0.75) - 0.4 * log(0.25), abs=1e-6)
