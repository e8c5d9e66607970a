from collections import Counter
from copy import deepcopy
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchog.errors import UsageError
from watchog.table import Relation, Table
from watchog.training import augment
from watchog.training.views import unrelated_columns, with_reversals, with_unrelated_column

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
columns = st.lists(st.lists(st.text("ab 1", max_size=7), max_size=8), max_size=6)
seeds = st.integers(0, 1000)


def labelled(columns):
    """Each header, type and relation names the columns that it belongs to."""
    names = [f"c{i}" for i in range(len(columns))]
    relations = [Relation(i - 1, i, f"{i - 1} {i}") for i in range(len(columns))]
    return Table("t", columns, names, {i: [name] for i, name in enumerate(names)}, {}, relations)


@quick
@given(columns, st.lists(st.sampled_from(list(augment.AUGMENTATIONS)), max_size=4), seeds)
def test_labels_follow_their_columns_through_any_composition(columns, names, seed):
    table = labelled(columns)
    before = deepcopy(table)
    view = augment.compose(names)(table, Random(seed))
    assert table == before
    assert view == augment.compose(names)(table, Random(seed))
    assert bool(view.columns) == bool(columns)
    assert view.types == {i: [header] for i, header in enumerate(view.headers)}
    origin = {-1: -1} | {i: int(header[1:]) for i, header in enumerate(view.headers)}
    assert all(label == f"{origin[a]} {origin[b]}" for a, b, label in view.relations)
    for index, cells in enumerate(view.columns):
        assert set(" ".join(cells).split()) <= set(" ".join(columns[origin[index]]).split())


@quick
@given(st.integers(1, 30), seeds)
def test_row_operators_keep_rows_whole(height, seed):
    table = Table("t", [[f"{name}{i}" for i in range(height)] for name in "ab"])
    rows = list(zip(*table.columns, strict=True))
    sampled = list(zip(*augment.sample_row(table, Random(seed)).columns, strict=True))
    shuffled = list(zip(*augment.shuffle_row(table, Random(seed)).columns, strict=True))
    assert sampled == [row for row in rows if row in sampled]
    assert 1 <= len(sampled) <= round(0.75 * height)
    assert Counter(shuffled) == Counter(rows)


@pytest.mark.parametrize(
    ("name", "lengths"),
    [("drop_cell", {0, 3}), ("drop_token", {2, 3}), ("swap_token", {3}), ("repl_token", {3})],
)
def test_cell_operators_change_some_cells(name, lengths):
    cells = [f"a{i} b{i} c{i}" for i in range(200)]
    (changed,) = augment.AUGMENTATIONS[name](Table("t", [cells]), Random(0)).columns
    assert 5 < sum(a != b for a, b in zip(cells, changed, strict=True)) < 60
    assert {len(cell.split()) for cell in changed} == lengths


def test_drop_num_col_drops_only_numbers():
    table = labelled([["Oslo"], ["1,200.5", "NA"], ["4 kg"]])
    kept = {tuple(augment.drop_num_col(table, Random(seed)).headers) for seed in range(20)}
    assert kept == {("c0", "c1", "c2"), ("c0", "c2")}


def test_an_unknown_augmentation_is_named():
    with pytest.raises(UsageError, match="drop_row"):
        augment.compose(["drop_row"])


def test_reversals_spare_pairs_that_are_labelled_both_ways():
    relations = [Relation(0, 1, "spouse"), Relation(1, 0, "spouse"), Relation(0, 2, "born")]
    table = with_reversals(Table("t", [[], [], []], relations=relations))
    assert table.relations == [*relations, (2, 0, "other")]


def test_a_column_that_mimics_a_true_pair_is_no_negative(make_orders):
    pool = make_orders(10)
    n_pairs = 0
    for seed in range(200):
        for table in (
            with_unrelated_column(pool[0], pool, Random(seed)),
            unrelated_columns(pool, Random(seed)),
        ):
            assert len({len(column) for column in table.columns}) == 1
            n_pairs += len(table.unrelated)
    assert n_pairs > 400
    whole = [table for table in pool if len(table.columns) == 4]
    for seed in range(200):
        table = unrelated_columns(whole, Random(seed))
        pairs = [{table.headers[a], table.headers[b]} for a, b in table.unrelated]
        assert {"Order Code", "Cost"} not in pairs
