from dataclasses import replace

import numpy as np
import pytest
import torch

import watchog
from watchog.model.features.bags import Bags
from watchog.model.folder import ModelFolder
from watchog.model.scorer import Scorer
from watchog.model.task import Label, Task
from watchog.training import loop, propagation
from watchog.training.calibrate import calibrate
from watchog.training.networks.fast import FastEncoder
from watchog.training.networks.sparse import Lookup, SparseTable
from watchog.training.networks.storage import restore_encoder
from watchog.training.split import hold_out, label_counts

QUICK = {"start": "none", "epochs": 3, "wide_rows": 4096}


@pytest.mark.parametrize("headers", [True, False])
def test_one_model_names_types_and_relations_with_headers_and_without(
    orders_model, make_orders, headers
):
    tables = make_orders(20, seed=1)
    annotator = watchog.Annotator.load(orders_model)
    for table, found in zip(
        tables, annotator.annotate_tables(tables, headers=headers), strict=True
    ):
        assert {column.index: [column.type] for column in found.columns} == table.types
        # No relation is missed, reversed or invented.
        assert {relation[:3] for relation in found.relations} == set(table.relations)


def test_five_labels_a_class_in_a_csv_from_the_built_in_encoder(tmp_path, make_orders, command):
    lines = ["file,column,label"]
    for table in [t for t in make_orders(30) if len(t.columns) == 4][:5]:
        rows = [table.headers, *zip(*table.columns, strict=True)]
        (tmp_path / f"{table.id}.csv").write_text("".join(",".join(row) + "\n" for row in rows))
        lines += [
            f"{table.id}.csv,{table.headers[i] if i else i},{x}" for i, (x,) in table.types.items()
        ]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    status, *_ = command("train", tmp_path / "labels.csv", "--out", tmp_path / "m", "--epochs", 4)
    assert status == 0
    for found in watchog.Annotator.load(tmp_path / "m").annotate_tables(make_orders(5, seed=1)):
        assert {column.index: [column.type] for column in found.columns} == found.table.types
    assert [path.name for path in tmp_path.glob("m*")] == ["m"]


def test_several_labels_a_column_with_unlabelled_tables(tmp_path, make_orders):
    def doubled(table):
        types = {i: [*x, "text"] if x != ["cost"] else x for i, x in table.types.items()}
        return replace(table, types=types, relations=[])

    unlabelled = [replace(table, types={}, relations=[]) for table in make_orders(12, seed=2)]
    tables = list(map(doubled, make_orders(16)))
    model = watchog.train(tables, tmp_path / "m", unlabelled=unlabelled, **QUICK)
    table = doubled(make_orders(1, seed=1)[0])
    columns = model.annotate(table).to_dict()["columns"]
    assert [sorted(c["types"]) for c in columns] == [sorted(x) for x in table.types.values()]


@pytest.mark.parametrize("method", ["consistency", "fixed", "balanced"])
def test_each_use_of_unlabelled_tables_learns_relations(tmp_path, make_orders, method):
    tables = [replace(table, types={}) for table in make_orders(16)]
    settings = QUICK | {"epochs": 2, "unlabelled_method": method}
    model = watchog.train(tables, tmp_path / "m", unlabelled=make_orders(8, seed=2), **settings)
    assert watchog.evaluate(make_orders(8, seed=1), model)["relations"].micro_f1 == 1


def test_unlabelled_tables_that_mislead_leave_the_model_as_it_was(
    tmp_path, make_orders, monkeypatch
):
    monkeypatch.setattr(
        propagation, "sharpen", lambda confidences, _: np.roll(confidences, 1, axis=1)
    )
    tables = [replace(table, relations=[]) for table in make_orders(16)]
    settings = QUICK | {"valid": make_orders(8, seed=1), "unlabelled_weight": 100, "mine_up_to": 0}
    alone = watchog.train(tables, tmp_path / "a", **settings)
    misled = watchog.train(tables, tmp_path / "b", unlabelled=make_orders(8, seed=2), **settings)
    assert misled.annotate(tables[0]) == alone.annotate(tables[0])


@pytest.mark.parametrize("preset", ["sherlock", "sato"])
def test_only_sherlock_ignores_the_other_columns(tmp_path, make_orders, preset):
    model = watchog.train(make_orders(8), tmp_path / "m", preset=preset, epochs=1)
    table = make_orders(1, seed=1)[0]
    together, alone = (
        model.scorer.encode([t]).vectors[1] for t in (table, table.select_columns([0]))
    )
    assert np.allclose(together, alone, atol=1e-5) == (preset == "sherlock")


def test_the_exported_encoder_is_the_one_that_training_goes_on_from(orders_model, make_orders):
    folder, tables = ModelFolder.read(orders_model), make_orders(6, seed=1)
    encoder = restore_encoder(folder, dropout=0).eval()
    assert isinstance(encoder, FastEncoder)
    with torch.no_grad():
        vectors = encoder(encoder.prepare(tables)).numpy()
    assert np.allclose(vectors, Scorer(folder).encode(tables).vectors, atol=0.02)


def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, make_orders, caplog):
    def interrupt(record):
        if record.getMessage().startswith("training 2/2"):
            raise KeyboardInterrupt
        return True

    tables = make_orders(12)
    settings = QUICK | {"epochs": 2, "checkpoint_seconds": 0}
    caplog.set_level("INFO", "watchog")
    loop.logger.addFilter(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            watchog.train(tables, tmp_path / "a", **settings)
    finally:
        loop.logger.removeFilter(interrupt)
    assert [path.name for path in tmp_path.iterdir()] == ["a.checkpoint"]
    caplog.clear()
    watchog.train(tables, tmp_path / "a", **settings)
    assert "Resuming" in caplog.text and "training 1/2" not in caplog.text
    watchog.train(tables, tmp_path / "b", **settings)
    assert ModelFolder.read(tmp_path / "a") == ModelFolder.read(tmp_path / "b")


def test_training_warns_when_validation_shows_a_collapse(tmp_path, make_orders, caplog):
    tables = [replace(table, relations=[]) for table in make_orders(16)]
    settings = QUICK | {"epochs": 1, "keep_order": False, "headers": False}
    watchog.train(tables[:8], tmp_path / "a", valid=tables[8:], **settings)
    assert "collapsed" not in caplog.text
    alike = [replace(table, columns=[table.columns[0]] * len(table.columns)) for table in tables]
    watchog.train(alike[:8], tmp_path / "b", valid=alike[8:], **settings)
    assert "collapsed: on validation, it gives one answer where the types differ" in caplog.text


def test_holding_out_leaves_every_label_to_train_on(make_orders):
    tables = make_orders(20)
    tables[3] = replace(tables[3], types={0: ["rare"]})
    for seed in range(20):
        training, held_out = hold_out(tables, 0.4, seed)
        assert len(training) + len(held_out) == 20 and held_out
        assert label_counts(training).keys() == label_counts(tables).keys()


def test_calibration_finds_the_temperature_that_made_the_labels():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 4))
    targets = np.eye(4)[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]
    task, _ = calibrate(Task([Label(name) for name in "abc"]), [3 * logits], targets)
    assert task.calibration.weights == pytest.approx([1 / 3], rel=0.1)
    assert task.calibration.threshold == pytest.approx(0.5, abs=0.06)


def test_a_sparse_step_is_adagrad_on_the_dense_gradient():
    bags = Bags(np.int32([2, 0, 2]), np.float32([1, 2, 3]), np.array([0, 1, 1, 3]))
    table = SparseTable(torch.zeros(4, 2))
    (table(Lookup(bags)) * torch.tensor([[0.0, 4], [9, 9], [1, 0]])).sum().backward()
    table.step(rate=1, damping=0)
    # Row 0's gradient is (2, 0), and row 2's is (0, 4) + (3, 0).
    assert table.weight.flatten().tolist() == pytest.approx([-1, 0, 0, 0, -0.6, -0.8, 0, 0])


def test_tables_packed_for_training_are_encoded_as_at_inference(orders_model, make_orders):
    folder = ModelFolder.read(orders_model)
    widths = [7, 1, 2, 150, 3, 1, 20]
    tables = [t.select_columns([0, 1, 2] * 50) for t in make_orders(len(widths), seed=2)]
    tables = [t.select_columns(list(range(n))) for t, n in zip(tables, widths, strict=True)]
    encoder = restore_encoder(folder, dropout=0.5).eval()
    trained = encoder(encoder.prepare(tables)).detach().numpy()
    assert np.allclose(trained, Scorer(folder).encode(tables).vectors, atol=0.02)


def test_each_of_several_labels_gets_a_threshold_of_its_own():
    # The model ranks both labels perfectly, but is too sure of one and too shy of the other.
    is_true = np.random.default_rng(0).random((400, 2)) < 0.5
    logits = np.column_stack([4 * is_true + [2, -6], np.zeros(400)])
    targets = np.column_stack([is_true, np.zeros(400)])
    task = calibrate(Task([Label("a"), Label("b")], multi_label=True), [logits], targets)[0]
    assert np.array_equal(task.confidences([logits]) >= task.calibration.threshold, is_true)
