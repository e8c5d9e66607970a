import numpy as np
import pytest

from watchog.model.features.bags import Bags
from watchog.training.propagation import positions, propagate, sharpen


def on_a_circle(degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def test_a_guess_beside_a_known_label_settles_where_the_equation_says():
    # Both points are at one place, so each of its two links has weight 1/2. The fixed point of
    # x = 0.05 * 0.2 + 0.95 * (x + 1) / 2 is 0.485 / 0.525.
    (found,) = propagate(on_a_circle([0]), np.array([[0.2]]), on_a_circle([0]), np.ones((1, 1)), 8)
    assert found == pytest.approx([0.485 / 0.525])


def test_a_label_travels_along_a_chain_and_not_across_a_gap():
    # The chain ends nearer to the second known point than to the first, where it starts.
    chain = on_a_circle([10, 20, 30, 40, 50])
    guesses = np.tile([0.45, 0.55], (5, 1))
    known = on_a_circle([0, 90, 91, 92])
    found = propagate(chain, guesses, known, np.eye(2)[[0, 1, 1, 1]], 3)
    assert found.argmax(axis=1).tolist() == [0] * 5
    assert found.sum(axis=1) == pytest.approx(1)


def test_rows_with_equal_vectors_are_nearer_where_they_share_a_rare_feature():
    # Feature 0 is in every row, and 1 and 2 in two rows each.
    bags = Bags(np.int32([0, 1, 0, 1, 0, 2, 0, 2]), np.ones(8, np.float32), np.arange(0, 9, 2))
    points = positions(np.ones((4, 3)), [bags])
    assert (points @ points[0]).tolist() == pytest.approx([1, 1, 0, 0], abs=1e-6)


def test_sharpening_counts_other_as_a_label_or_as_each_labels_rival():
    confidences = np.array([[0.5, 0.25]])
    assert sharpen(confidences, multi_label=False)[0] == pytest.approx([16 / 18, 1 / 18])
    assert sharpen(confidences, multi_label=True)[0] == pytest.approx([1 / 2, 1 / 82])
