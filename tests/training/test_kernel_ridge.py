import numpy as np
import pytest
import torch

import watchog
from watchog.model.folder import ModelFolder
from watchog.model.kernel_ridge import keys_of, likeness
from watchog.model.layout import Layout
from watchog.table import Table
from watchog.training.ensemble import new_members
from watchog.training.kernel_ridge import fit_kernel_ridge
from watchog.training.settings import TrainSettings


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
    settings = {"epochs": 0, "wide_rows": 4096}
    watchog.train(make_orders(24), tmp_path / "m", start=orders_model, **settings)
    scorer, unseen = watchog.Annotator.load(tmp_path / "m").scorer, make_orders(1, seed=1)
    votes = scorer.logits("types", scorer.encode(unseen), 1 + np.array([list(unseen[0].types)]))[-1]
    found = {i: [scorer.tasks["types"].names[label]] for i, label in enumerate(votes.argmax(1))}
    assert found == unseen[0].types


def test_kernel_ridge_tells_like_columns_apart_by_their_tables():
    """No sum of a column's evidence and its table's can give these labels."""
    tables = [
        Table("t", [[own] * 3, [mate] * 3], types={0: ["same" if i == j else "crossed"]})
        for i, own in enumerate(["Paris", "12.50"])
        for j, mate in enumerate(["ana@example.org", "2024-01-31"])
    ]
    settings = TrainSettings(wide_rows=4096)
    network = new_members(tables, [], ModelFolder.read(None), settings)[0].network
    network.ridge = fit_kernel_ridge(network, tables, settings)
    with torch.no_grad():
        votes = network(network.prepare(tables)).logits["types"][-1]
    names = network.tasks["types"].names
    assert [names[i] for i in votes.argmax(1)] == ["same", "crossed", "crossed", "same"]
