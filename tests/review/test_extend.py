from dataclasses import replace
from random import Random

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import watchog
from watchog.model.folder import ModelFolder
from watchog.model.task import Calibration
from watchog.review.adapting.extend import teach
from watchog.review.adapting.frozen import Encoding, FrozenModel
from watchog.review.adapting.graft import graft
from watchog.review.adapting.kernel import Kernel, fit_logistic


def with_badges(tables, seed):
    """Each table with one more column, of a type that no model here knows."""
    rng = Random(seed)
    return [
        replace(
            table,
            columns=[*table.columns, [f"B/{rng.randrange(10**6):06}" for _ in range(6)]],
            headers=[*table.headers, rng.choice(["badge", "pass", "id"])],
            types=table.types | {len(table.columns): ["badge"]},
        )
        for table in tables
    ]


def labelled(encoding, tables, task):
    found = [
        ([encoding.layout.row(index, column) for column in columns], labels[0])
        for index, table in enumerate(tables)
        for columns, labels in table.labels(task).items()
    ]
    return np.array([rows for rows, _ in found]).T, [label for _, label in found]


def test_the_fit_is_the_minimum_that_a_general_optimiser_finds():
    rng = np.random.default_rng(0)
    features, offsets = rng.normal(size=(12, 3)), rng.normal(size=(12, 4))
    targets, free = np.eye(4)[rng.integers(4, size=12)], np.array([0, 2])
    penalties = rng.uniform(0.5, 2, size=12)

    def loss(weights):
        logits = offsets.copy()
        logits[:, free] += features @ weights.reshape(3, 2)
        entropies = -(targets * log_softmax(logits, axis=1)).sum(axis=1)
        return (entropies / penalties).sum() + np.square(weights).sum() / 2

    coefficients = fit_logistic(features @ features.T, offsets, free, targets, penalties)
    expected = minimize(loss, np.zeros(6)).x.reshape(3, 2)
    assert features.T @ coefficients == pytest.approx(expected, abs=1e-3)


def test_the_kernels_products_lengths_and_weights_agree(orders_model, make_orders):
    tables = make_orders(20)
    encoding = Encoding(FrozenModel(ModelFolder.read(orders_model)), tables)
    evidence = encoding.evidence(labelled(encoding, tables, "types")[0])
    kernel = Kernel(evidence)
    products = kernel(evidence, evidence)
    as_weights = kernel.as_linear(evidence, np.eye(len(evidence), dtype=np.float32))
    assert as_weights(evidence) == pytest.approx(products, abs=1e-3)
    assert np.square(kernel.lengths(evidence)) == pytest.approx(products.diagonal(), abs=1e-3)
    assert products.mean() == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("task", ["types", "relations"])
def test_the_saved_model_says_what_was_taught(orders_model, make_orders, task, fresh):
    folder, tables = ModelFolder.read(orders_model), make_orders(12, seed=1)
    uneven = Calibration([0.7, 1.3], bias=0.8)
    tasks = {name: replace(each, calibration=uneven) for name, each in folder.tasks.items()}
    folder = replace(folder, tasks=tasks)
    # The second round extends a model that was already extended.
    for suffix in ("_1", "_2"):
        model = FrozenModel(folder, fresh=fresh and suffix == "_1")
        encoding = Encoding(model, tables)
        rows, answers = labelled(encoding, tables, task)
        answers = [x + suffix if x.startswith("order") else "other" for x in answers]
        evidence = encoding.evidence(rows)
        extension = teach(model.tasks[task], Kernel(evidence), evidence, answers)
        folder = graft(encoding, {task: extension}, rows[0], {})

        saved = Encoding(FrozenModel(folder), tables).confidences(rows)
        assert saved == pytest.approx(extension.confidences(evidence)[:, :-1], abs=0.02)
        assert [extension.names[i] for i in extension.logits(evidence).argmax(axis=1)] == answers


def test_five_columns_teach_the_built_in_model_a_type_and_change_nothing_else(make_orders):
    model, tables = FrozenModel(ModelFolder.read(None)), with_badges(make_orders(20), 0)
    encoding = Encoding(model, tables)
    rows, labels = labelled(encoding, tables, "types")
    unlabelled = encoding.evidence(rows)
    examples = unlabelled[np.flatnonzero(np.array(labels) == "badge")[:5]]
    extension = teach(model.tasks["types"], Kernel(unlabelled), examples, ["badge"] * 5, unlabelled)
    taught = watchog.Annotator(graft(encoding, {"types": extension}, rows[0, :0], {}))

    for table in with_badges(make_orders(8, seed=2), 2):
        before, after = watchog.annotate(table), taught.annotate(table)
        assert after.columns[-1].type == "badge"
        for old, new in zip(before.columns[:-1], after.columns, strict=False):
            assert new.confidence == pytest.approx(old.confidence, abs=0.1)
            assert new.type != "badge"
        assert after.relations == before.relations


def test_of_too_many_examples_a_rare_labels_are_kept(orders_model, make_orders, monkeypatch):
    monkeypatch.setattr("watchog.review.adapting.extend.MAX_EXAMPLES", 10)
    model = FrozenModel(ModelFolder.read(orders_model))
    tables = [*make_orders(30), *with_badges(make_orders(1), 0)]
    encoding = Encoding(model, tables)
    rows, answers = labelled(encoding, tables, "types")
    evidence = encoding.evidence(rows)
    extension = teach(model.tasks["types"], Kernel(evidence), evidence, answers)
    assert [extension.names[i] for i in extension.logits(evidence).argmax(axis=1)] == answers


def test_a_transformer_can_be_extended(tiny_bert, make_orders, tmp_path):
    tables = make_orders(6)
    watchog.train(tables, tmp_path / "bert", encoder=tiny_bert, epochs=1)
    model = FrozenModel(ModelFolder.read(tmp_path / "bert"))
    encoding = Encoding(model, tables)
    rows, labels = labelled(encoding, tables, "types")
    answers, evidence = [label.upper() for label in labels], encoding.evidence(rows)
    extension = teach(model.tasks["types"], Kernel(evidence), evidence, answers)
    taught = watchog.Annotator(graft(encoding, {"types": extension}, rows[0, :0], {}))
    found = [x.type for annotation in taught.annotate_tables(tables) for x in annotation.columns]
    assert found == answers
