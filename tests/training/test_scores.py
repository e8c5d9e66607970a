from collections import Counter
from random import Random

import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from watchog.table import Table
from watchog.training.evaluation import Confusion, Outcome, score
from watchog.training.split import sample_balanced, sample_uniformly


def test_f1_agrees_with_scikit_learn():
    rng = Random(0)
    truth, best = rng.choices("abcd", [9, 3, 1, 1], k=200), rng.choices("abce", k=200)
    scores = score([Outcome([t], b, 0.1, []) for t, b in zip(truth, best, strict=True)], False)
    assert scores.micro_f1 == pytest.approx(f1_score(truth, best, average="micro"))
    assert scores.macro_f1 == pytest.approx(f1_score(truth, best, average="macro"))


def test_multi_label_f1_agrees_with_scikit_learn():
    rng = Random(0)
    truth, named = ([rng.sample("abcd", rng.randint(n, 3)) for _ in range(99)] for n in (1, 0))
    scores = score([Outcome(t, "a", 0.5, n) for t, n in zip(truth, named, strict=True)], True)
    matrices = [MultiLabelBinarizer(classes=list("abcd")).fit_transform(x) for x in (truth, named)]
    assert scores.micro_f1 == pytest.approx(f1_score(*matrices, average="micro"))
    assert scores.macro_f1 == pytest.approx(f1_score(*matrices, average="macro"))


def test_with_other_abstaining_is_a_miss_and_foreign_labels_are_free():
    outcomes = [
        Outcome(["city"], "city", 0.9, ["city"]),
        Outcome(["city"], "city", 0.3, []),
        Outcome(["other"], "city", 0.9, ["city"]),
        Outcome(["other"], "iban", 0.9, ["iban"]),
        Outcome(["year"], "year", 0.9, ["year"]),
    ]
    scores = score(outcomes, False, min_support=2)
    assert [(c.label, c.precision, c.recall) for c in scores.classes] == [("city", 0.5, 0.5)]
    assert set(scores.confusions) == {Confusion("city", "other", 1), Confusion("other", "city", 1)}
    # One bin is 0.7 too low with one example, and one is 0.9 - 2/3 too high with three.
    assert scores.calibration_error == pytest.approx((0.7 + 3 * (0.9 - 2 / 3)) / 4)


def test_sampling_labels():
    labels = ["common"] * 190 + ["rare"] * 9 + ["single"]
    tables = [Table(str(i), [["x"], ["y"]], types={0: [x]}) for i, x in enumerate(labels)]
    uniform = sample_uniformly(tables, "types", 0.05, seed=0)
    assert len(uniform) == 10 and {t.types[0][0] for t in uniform} == set(labels)
    balanced = sample_balanced(tables, "types", 5, seed=0)
    assert Counter(t.types[0][0] for t in balanced) == {"common": 5, "rare": 5, "single": 1}
    assert all(len(table.columns) == 2 for table in balanced)
