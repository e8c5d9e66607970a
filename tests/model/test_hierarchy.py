import numpy as np
import pytest

from watchog.model.hierarchy import NO_TYPE, Hierarchy

PARENTS = {"money": None, "price": "money", "salary": "money", "wage": "salary", "count": None}
NAMES = list(PARENTS)


def test_ancestors_are_nearest_first():
    assert Hierarchy(PARENTS).broader["wage"] == ["salary", "money"]


def test_a_type_is_as_likely_as_its_whole_subtree():
    totals = Hierarchy(PARENTS).totals(np.array([[0.1, 0.2, 0.05, 0.25, 0.3]]))
    assert totals[0] == pytest.approx([0.6, 0.2, 0.3, 0.25, 0.3])


@pytest.mark.parametrize(
    ("own", "threshold", "expected"),
    [
        ([0.05, 0.9, 0, 0, 0], 0.6, "price"),
        ([0, 0.5, 0.45, 0, 0], 0.6, "money"),
        ([0, 0, 0.1, 0.8, 0], 0.6, "wage"),
        ([0, 0.1, 0.4, 0.4, 0], 0.6, "salary"),
        ([0.5, 0.45, 0, 0, 0], 0.4, "money"),
        ([0.2, 0.2, 0, 0, 0.5], 0.6, None),
    ],
)
def test_the_answer_is_the_most_specific_sure_type(own, threshold, expected):
    hierarchy, own = Hierarchy(PARENTS), np.array([own], float)
    (chosen,) = hierarchy.choose(own, hierarchy.totals(own), np.array([threshold]))
    assert (None if chosen == NO_TYPE else NAMES[chosen]) == expected


def test_a_data_set_counts_a_type_as_its_nearest_label():
    merged = Hierarchy(PARENTS).merged(np.array([[0.1, 0.2, 0.05, 0.25, 0.3]]), {"money", "salary"})
    assert merged[0] == pytest.approx([0.3, 0, 0.3, 0, 0.3])


def test_a_cycle_in_a_manifest_ends():
    assert Hierarchy({"a": "b", "b": "a"}).broader["a"] == ["b", "a"]
