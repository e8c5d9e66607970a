import tarfile
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import watchog
from watchog.labels import Answer, LabelStore, Snapshot
from watchog.labels.answers import Definition
from watchog.labels.export import export_lines
from watchog.model.folder import ModelFolder
from watchog.model.task import Calibration, Label
from watchog.table import Relation
from watchog.training.adaptation import adapter as adapter_module
from watchog.training.adaptation.adapter import fit_adapter
from watchog.training.adaptation.frozen import Encoding, FrozenModel, LinearKernel
from watchog.training.adaptation.merge import merge_adapters
from watchog.training.adaptation.pool import Item, Pool
from watchog.training.fitting import fit_kernel_logistic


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

    coefficients = fit_kernel_logistic(features @ features.T, offsets, free, targets, penalties)
    expected = minimize(loss, np.zeros(6)).x.reshape(3, 2)
    assert features.T @ coefficients == pytest.approx(expected, abs=1e-3)


def test_the_kernels_products_lengths_and_weights_agree(orders_model, make_orders):
    tables = make_orders(20)
    encoding = Encoding(FrozenModel(ModelFolder.read(orders_model)), tables)
    features = encoding.features(labelled(encoding, tables, "types")[0])
    kernel = LinearKernel(features)
    products = kernel(features, features)
    as_weights = kernel.as_linear(features, np.eye(len(features), dtype=np.float32))
    assert as_weights(features) == pytest.approx(products, abs=1e-3)
    assert np.square(kernel.lengths(features)) == pytest.approx(products.diagonal(), abs=1e-3)
    assert products.mean() == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("task", ["types", "relations"])
def test_the_saved_model_says_what_was_taught(orders_model, make_orders, task, fresh):
    folder, tables = ModelFolder.read(orders_model), make_orders(12, seed=1)
    tasks = {
        name: replace(
            task,
            calibration=Calibration([0.7, 1.3, 0.4][: len(task.calibration.weights)], bias=0.8),
            rescoring=None,
        )
        for name, task in folder.tasks.items()
    }
    folder = replace(folder, tasks=tasks)
    # The second round extends a model that was already extended.
    for suffix in ("_1", "_2"):
        model = FrozenModel(folder, fresh=fresh and suffix == "_1")
        encoding = Encoding(model, tables)
        rows, answers = labelled(encoding, tables, task)
        answers = [x + suffix if x.startswith("order") else "other" for x in answers]
        features = encoding.features(rows)
        # The kernel is centred on these very examples, so their mean can move only by an intercept.
        kernel = LinearKernel(features)
        adapter = fit_adapter(model.tasks[task], kernel, features, answers, intercept=True)
        folder = merge_adapters(encoding, {task: adapter}, encoding.encoded.vectors[rows[0]])

        saved = Encoding(FrozenModel(folder), tables).probabilities(rows)
        assert saved == pytest.approx(adapter.predict(features).own[:, :-1], abs=0.02)
        assert [adapter.names[i] for i in adapter.logits(features).argmax(axis=1)] == answers


def only_badges(tables):
    return [replace(x, types={len(x.columns) - 1: ["badge"]}, relations=[]) for x in tables]


def assert_gains_badges_alone(before, after, tables):
    for table in tables:
        old, new = before.annotate(table), after.annotate(table)
        assert new.columns[-1].type == "badge"
        for was, now in zip(old.columns[:-1], new.columns, strict=False):
            assert now.candidates[0].label == was.candidates[0].label
            assert now.confidence == pytest.approx(was.confidence, abs=0.1)
        assert new.relations == old.relations


def test_five_columns_teach_the_built_in_model_a_type_and_change_nothing_else(
    make_orders, tmp_path
):
    tables = only_badges(with_badges(make_orders(5), 0))
    before, after = watchog.Annotator.load(), watchog.train(tables, tmp_path / "m", extend=True)
    assert_gains_badges_alone(before, after, with_badges(make_orders(8, seed=2), 2))
    old, new = (each.tasks["types"] for each in (before, watchog.Annotator.load(tmp_path / "m")))
    assert new == replace(old, labels=[*old.labels, Label("badge")])


def test_a_rescored_ensemble_keeps_its_answers(tmp_path, make_orders):
    with tarfile.open(Path(__file__).parents[1] / "stored" / "1b4cd68.tar.zst") as archive:
        archive.extractall(tmp_path)
    start, tables = tmp_path / "1b4cd68/model", only_badges(with_badges(make_orders(5), 0))
    before = watchog.Annotator.load(start)
    assert before.tasks["types"].rescoring and len(before.folder.members()) == 2
    questions = list(watchog.read_tables(tmp_path / "1b4cd68/questions.jsonl"))
    after = watchog.train(tables, tmp_path / "m", start=start, extend=True, unlabelled=questions)
    for table in questions:
        old, new = before.annotate(table).columns, after.annotate(table).columns
        assert [x.type for x in new] == [x.type for x in old]
        assert [x.confidence for x in new] == pytest.approx([x.confidence for x in old], abs=0.05)
    assert [after.annotate(table).columns[-1].type for table in tables] == ["badge"] * 5


def test_parents_count_their_narrower_types_and_every_calibration_stays(orders_model, make_orders):
    folder, tables = ModelFolder.read(orders_model), with_badges(make_orders(8), 0)
    types = replace(folder.tasks["types"], header_only=Calibration([0.4] * 3, threshold=0.1))
    folder = replace(folder, tasks=folder.tasks | {"types": types})
    pool = Pool(FrozenModel(folder), dict(enumerate(tables)), ["types"])
    labels = {Item(n, (len(tables[n].columns) - 1,)): "badge" for n in range(5)}
    made = [Label("badge", parent="pass"), Label("pass", parent="order_code")]
    definitions = [Definition("types", label) for label in made]
    adapter = pool.fit("types", labels, definitions)
    found = adapter.predict(pool.features(list(labels)))
    badge, pass_ = map(adapter.names.index, ("badge", "pass"))
    assert found.chosen.tolist() == [badge] * 5
    assert found.totals[:, pass_] == pytest.approx(found.own[:, badge], abs=1e-4)

    saved = watchog.Annotator(pool.extended_model({"types": adapter}, labels, definitions, "test"))
    assert saved.tasks["types"].header_only == types.header_only
    assert saved.annotate(tables[7]).columns[-1].broader == ["pass", "order_code"]
    emptied = watchog.Table("t", [[], []], ["Colour", "Mailbox"])
    assert [x.type for x in saved.annotate(emptied).columns] == ["colour", "mailbox"]


def test_extend_adds_a_relation_and_leaves_other_columns_their_types(
    command, orders_model, make_orders, tmp_path
):
    def relabelled(table):
        own = {index: ["other"] for index in table.types}
        return replace(table, types=own, relations=[Relation(len(own) - 1, 0, "opens")])

    tables = [relabelled(table) for table in with_badges(make_orders(8), 0)]
    tables = [replace(x, types=x.types | {len(x.columns) - 1: ["badge"]}) for x in tables]
    watchog.write_records(tables, tmp_path / "own.jsonl")
    arguments = tmp_path / "own.jsonl", "--extend", "--from", orders_model
    assert command("train", *arguments, "--out", tmp_path / "m")[0] == 0
    before, after = map(watchog.Annotator.load, (orders_model, tmp_path / "m"))
    old, new = (each.annotate(tables[0]) for each in (before, after))
    assert [x.type for x in new.columns] == [*(x.type for x in old.columns[:-1]), "badge"]
    known = [x[:3] for x in old.relations if len(old.columns) - 1 not in x[:2]]
    assert known and {x[:3] for x in new.relations} >= {*tables[0].relations, *known}


@pytest.mark.parametrize("name", ["own.labels", "labels.jsonl"])
def test_extend_keeps_what_was_said_of_a_type(orders_model, make_orders, tmp_path, name):
    store = LabelStore(tmp_path / "own.labels", create=True)
    (table,) = with_badges(make_orders(1), 0)
    badge = Label("badge", "Opens doors.", personal=True, parent="order_code")
    answer = Answer(Snapshot.of(table), (len(table.columns) - 1,), "badge")
    store.add([answer], {"types": badge}, category="employment")
    (tmp_path / "labels.jsonl").write_text("".join(export_lines(store)))
    model = watchog.train(tmp_path / name, tmp_path / "m", start=orders_model, extend=True)
    assert model.tasks["types"].labels[-1] == badge
    assert model.folder.facts["privacy_categories"] == {"badge": "employment"}


@pytest.mark.parametrize(
    ("types", "keywords", "cause"),
    [
        (["a"], {"epochs": 2}, "takes only"),
        (["a"], {"start": "none"}, "takes only"),
        (["other"], {}, "nothing to add"),
        (["a", "b"], {}, "several labels"),
    ],
)
def test_what_extend_cannot_do_is_refused(tmp_path, types, keywords, cause):
    table = watchog.Table("t", [["x"]], types={0: types})
    with pytest.raises(watchog.WatchogError, match=cause):
        watchog.train([table], tmp_path / "m", extend=True, **keywords)
    assert not (tmp_path / "m").exists()


def test_of_too_many_examples_a_rare_labels_are_kept(orders_model, make_orders, monkeypatch):
    monkeypatch.setattr(adapter_module, "MAX_EXAMPLES", 10)
    model = FrozenModel(ModelFolder.read(orders_model))
    tables = [*make_orders(30), *with_badges(make_orders(1), 0)]
    encoding = Encoding(model, tables)
    rows, answers = labelled(encoding, tables, "types")
    features = encoding.features(rows)
    adapter = fit_adapter(model.tasks["types"], LinearKernel(features), features, answers)
    assert [adapter.names[i] for i in adapter.logits(features).argmax(axis=1)] == answers


def test_a_transformer_can_be_extended(tiny_bert, make_orders, tmp_path):
    tables = make_orders(6)
    watchog.train(tables, tmp_path / "bert", encoder=tiny_bert, epochs=1)
    model = FrozenModel(ModelFolder.read(tmp_path / "bert"))
    encoding = Encoding(model, tables)
    rows, labels = labelled(encoding, tables, "types")
    answers, features = [label.upper() for label in labels], encoding.features(rows)
    adapter = fit_adapter(model.tasks["types"], LinearKernel(features), features, answers)
    taught = watchog.Annotator(merge_adapters(encoding, {"types": adapter}))
    found = [x.type for annotation in taught.annotate_tables(tables) for x in annotation.columns]
    assert found == answers
