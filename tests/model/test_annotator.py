import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pandas
import polars
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import watchog
from watchog import Annotator, Table, WatchogError
from watchog.model.folder import BUILT_IN
from watchog.model.layout import MAX_SUBJECTS, Layout, candidate_pairs

PEOPLE = Path(__file__).parents[2] / "examples" / "people.csv"


@pytest.fixture(scope="module")
def annotator():
    return Annotator.load()


@pytest.fixture(scope="module")
def people():
    return next(watchog.read_tables(PEOPLE))


def test_the_example(annotator, people):
    found = annotator.annotate(people)
    assert [column.type for column in found.columns] == [
        *("person_name", "email", "phone_number", "birth_date", "city", "country"),
        *("organization", "job_title", "salary", "boolean"),
    ]
    assert found.columns[8].broader == ["money_amount"] and found.columns[3].is_a("date")
    assert {(0, 1, "person-email"), (0, 6, "person-employer")} <= {r[:3] for r in found.relations}


@pytest.mark.parametrize(
    ("header", "cells", "wrong"),
    [
        ("price", ["41.50", "39.99", "45.25", "12.75", "48.10"], "latitude"),
        ("built", ["1987", "2004", "1962", "2011", "1999"], "postal_code"),
        ("phone_confirmed", ["1", "0", "1", "1", "0"], "phone_number"),
        ("email_count", ["3", "17", "0", "42", "8"], "email"),
        ("phone", ["ann@example.com", "bo@example.org", "cy@example.net"], "phone_number"),
    ],
)
def test_lookalikes_and_misleading_headers(annotator, header, cells, wrong):
    assert annotator.annotate(Table("t", [cells], [header])).columns[0].type != wrong


def test_it_abstains_on_noise_and_on_no_values_but_still_has_candidates(annotator):
    noise = ["q#7 zzk", "~~", "p0;x", "lorr-9/", "@@w"]
    for column in annotator.annotate(Table("t", [noise, ["", "NA"]], ["x", "field_7"])).columns:
        assert column.type is None and len(column.candidates) == 3


def test_a_plain_header_types_a_column_with_no_values(annotator):
    found = annotator.annotate(Table("t", [[], ["", "NA"]], ["date_of_birth", "email"]))
    assert [column.type for column in found.columns] == ["birth_date", "email"]


def test_a_tables_name_tells_what_its_name_column_holds(annotator):
    tables = [Table("t", [[], []], ["id", "name"], name=name) for name in ("products", "employees")]
    best = [each.columns[1].candidates for each in annotator.annotate_tables(tables)]
    assert [x[0].label for x in best] == ["product", "person_name"]


def test_a_result_depends_on_neither_batch_nor_threads(annotator, people):
    rng = Random(0)
    tables = [people.select_columns(rng.sample(range(10), rng.randint(1, 10))) for _ in range(150)]
    single_threaded = Annotator.load(threads=1)
    alone = [single_threaded.annotate(table) for table in tables]
    assert list(annotator.annotate_tables(tables)) == alone


def test_relations_follow_shuffled_columns(annotator, people):
    order = Random(0).sample(range(10), 10)
    moved = annotator.annotate(people.select_columns(order)).relations
    expected = {relation[:3] for relation in annotator.annotate(people).relations}
    assert {(order[r.subject], order[r.object], r.relation) for r in moved} == expected


def test_every_column_of_a_wide_table_is_named(annotator, people):
    found = annotator.annotate(people.select_columns([1, 3] * 250))
    assert [column.type for column in found.columns] == ["email", "birth_date"] * 250


def test_pairs_grow_linearly_and_start_from_the_likeliest_subjects():
    layout = Layout.of([Table("t", [[]] * 500), Table("u", [[]] * 3)])
    subjects, objects = candidate_pairs(layout, layout.column >= 0, layout.column.astype(float))
    assert len(subjects) == MAX_SUBJECTS * 499 + 3 * 2
    assert set(layout.column[subjects[:-6]]) == set(range(500 - MAX_SUBJECTS, 500))
    assert np.array_equal(layout.table[subjects], layout.table[objects])


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.lists(st.text(st.characters() | st.sampled_from("09,.-\0")), max_size=4), max_size=4
    )
)
def test_any_text_gets_an_answer(annotator, columns):
    found = annotator.annotate(Table("t", columns, ["".join(cells) for cells in columns]))
    assert len(found.columns) == len(columns)
    assert all(0 <= column.confidence <= 1 for column in found.columns)


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_frames_in_and_out(make):
    found = watchog.annotate(make({"<b>mail": ["ann@example.com", "bo@example.org"]}))
    assert list(found.to_frame()["type"]) == ["email"]
    assert found.to_frame("relations", backend="polars").height == 0
    assert "&lt;b&gt;mail" in found._repr_html_()


def test_annotating_imports_no_heavy_library():
    code = f"import sys, watchog; watchog.annotate({str(PEOPLE)!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "pyarrow", "scipy", "duckdb", "tokenizers"} & set(modules)


def test_the_built_in_model_is_small_and_described(annotator):
    assert sum(path.stat().st_size for path in BUILT_IN.iterdir()) <= 45_000_000
    types, relations = (annotator.tasks[name].labels for name in ("types", "relations"))
    assert len(types) >= 100 and len(relations) >= 40
    assert all(label.description and label.example for label in types + relations)


def rewrite_manifest(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.json").unlink(), "not a model folder"),
        (lambda folder: (folder / "model.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "encoder.onnx").unlink(), "damaged"),
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"x"), "damaged"),
        (lambda folder: rewrite_manifest(folder, encoder={}), "damaged"),
        (lambda folder: rewrite_manifest(folder, files={}), "damaged"),
        (lambda folder: rewrite_manifest(folder, format_version=99), "newer Watchog"),
    ],
)
def test_a_bad_model_gets_one_sentence(tmp_path, orders_model, damage, message):
    damage(shutil.copytree(orders_model, tmp_path / "m"))
    with pytest.raises(WatchogError, match=message):
        Annotator.load(tmp_path / "m")


def test_a_model_of_format_1_opens_and_gains_nothing_that_it_was_not_trained_with(
    tmp_path, orders_model, make_orders
):
    folder = shutil.copytree(orders_model, tmp_path / "m")
    manifest = json.loads((folder / "model.json").read_text())
    del manifest["encoder"]["features"]["compare_columns"]
    for task in manifest["tasks"].values():
        del task["second_look"]
    rewrite_manifest(folder, **manifest | {"format_version": 1})

    old, twins = Annotator.load(folder), [Table("t", [["1.50"], ["2.50"]])]
    assert [x.micro_f1 for x in watchog.evaluate(make_orders(6, seed=1), old).values()] == [1, 1]
    encoded = [x.scorer.encode(twins) for x in (old, Annotator.load(orders_model))]
    n_features = [len(x.features.sparse.ids) for x in encoded]
    assert n_features[0] == n_features[1] - 2


def test_the_runtime_is_told_to_send_nothing_before_it_is_imported():
    code = "import os, sys, watchog; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    words = subprocess.check_output(
        [sys.executable, "-c", code], env=environment, text=True
    ).split()
    assert words[0] == "1" and "onnxruntime" not in words
