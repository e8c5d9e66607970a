import numpy as np
import pytest

import watchog
from watchog.model.kernel_ridge import keys_of, likeness
from watchog.model.layout import Layout
from watchog.table import Table


def test_likeness_is_a_gaussian_of_the_distance():
    found = likeness(np.array([[1.0, 0]]), np.array([[1.0, 0], [4, 4]]))
    assert found[0] == pytest.approx([1, np.exp(-25 / 2)])


@pytest.mark.parametrize("ordered", [True, False])
def test_a_key_depends_on_its_own_table_alone_and_on_order_if_asked(ordered):
    vectors, table = np.random.default_rng(0).normal(size=(8, 5)), Table("t", [[]] * 3)
    both = keys_of(vectors, Layout.of([table, table]), ordered)
    alone = keys_of(vectors[4:], Layout.of([table]), ordered)
    assert np.allclose(both[5:], alone[1:])
    swapped = keys_of(vectors[[4, 6, 5, 7]], Layout.of([table]), ordered)
    assert np.allclose(swapped[2], alone[1], atol=1e-6) != ordered


def test_kernel_ridge_alone_names_unseen_columns(tmp_path, orders_model, make_orders):
    settings = {"precedents": True, "epochs": 0, "wide_rows": 4096}
    watchog.train(make_orders(24), tmp_path / "m", start=orders_model, **settings)
    scorer, unseen = watchog.Annotator.load(tmp_path / "m").scorer, make_orders(1, seed=1)
    votes = scorer.logits("types", scorer.encode(unseen), 1 + np.array([list(unseen[0].types)]))[-1]
    found = {i: [scorer.tasks["types"].names[label]] for i, label in enumerate(votes.argmax(1))}
    assert found == unseen[0].types
