from zlib import crc32

import numpy as np
import pytest

from watchog.model.embedding import QuantisedTable
from watchog.model.features import Featuriser, sample_cells
from watchog.model.features.bags import Bags, WideFeatures, count_features
from watchog.model.features.characters import Characters
from watchog.model.features.comparisons import standings
from watchog.model.features.hashing import salted
from watchog.model.features.numbers import check_digits, find_numbers
from watchog.model.features.tokens import shapes
from watchog.model.layout import Layout
from watchog.table import Context, Table


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12", "-3.5", "0.25"], [12, -3.5, 0.25]),
        (["1,234", "1,234,567.5"], [1234, 1234567.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1.234,5", "0,125"], [1234.5, 0.125]),
        (["$4.50 or 7 kg", "2020-21", "A-4", "−2"], [4.5, 7, 2020, 21, 4, -2]),
        (["no digits"], []),
    ],
)
def test_numbers(cells, values):
    assert find_numbers(Characters([cells])).value.tolist() == pytest.approx(values)


def test_check_digits():
    cells = ["4111 1111 1111 1111", "4111 1111 1111 1112", "978-0-306-40615-7", "0-306-40615-2"]
    luhn, barcode, modulo_11 = check_digits(Characters([cells]))
    assert luhn[0] and not luhn[1]
    assert barcode[2] and not modulo_11[2]
    assert modulo_11[3]


def test_a_sample_spans_a_sorted_column_and_skips_its_gaps():
    cells, _ = sample_cells([""] * 5000 + [str(number) for number in range(1000)])
    assert len(cells) == 32 and cells[0] == "0" and int(cells[-1]) > 950


def test_spelling_of_decimals_gaps_and_headers_leaves_features_alone():
    featurise = Featuriser(np.zeros(0, np.uint32), 1000, keep_case=False)
    first = featurise([Table("t", [["1.5", "", "20.25"], ["Oslo"]], ["unit_price", "city"])])
    second = featurise([Table("t", [["1,5", "N/A", " 20,25"], ["OSLO"]], ["unitPrice", "CITY"])])
    assert np.array_equal(first.wide.ids, second.wide.ids)
    assert np.array_equal(first.statistics, second.statistics)


def test_like_columns_are_ranked_by_their_numbers():
    starts, ends = ["2020-12-30", "2021-01-05"], ["2020-12-31", "2021-01-06"]
    tables = [
        Table("t", [ends, ["7", "9"], starts, ["Oslo"], ["2020-12-30", "2021-01-06"]]),
        Table("u", [["-3"], ["-20"], ["5"], ["5"]]),
    ]
    chars = Characters([column for table in tables for column in [["2020"], *table.columns]])
    outlines = shapes(chars, chars.codes, cased=False)[0]
    found = standings(Layout.of(tables), outlines, find_numbers(chars))
    equal, lowest, highest, between = salted(np.arange(4), "standing").tolist()
    assert dict(zip(found.row.tolist(), found.hash.tolist(), strict=True)) == {
        1: highest,
        3: lowest,
        5: between,
        7: highest,
        8: lowest,
        9: equal,
        10: equal,
    }


def test_pooling_is_the_weighted_sum_of_rows():
    weights = np.random.default_rng(0).normal(size=(50, 8)).astype(np.float32)
    ids, factors = np.arange(40, dtype=np.int32), np.linspace(0, 1, 40, dtype=np.float32)
    pooled = QuantisedTable.of(weights).pool(Bags(ids, factors, np.array([0, 0, 3, 40, 40])))
    expected = [
        0 * weights[0],
        factors[:3] @ weights[:3],
        factors[3:] @ weights[3:40],
        0 * weights[0],
    ]
    assert np.allclose(pooled, expected, atol=0.06)


def test_dense_features_pool_as_they_do_in_the_bags_that_training_reads():
    rng = np.random.default_rng(0)
    table = QuantisedTable.of(rng.normal(size=(200, 8)).astype(np.float32))
    sparse = Bags(np.int32([5, 900, 7]), np.float32([1, 2, 3]), np.array([0, 2, 2, 3]))
    features = WideFeatures(sparse, np.float32([[1, -2], [0.5, 0], [0, 0]]))
    assert np.allclose(
        table.pool_wide(features), table.pool(features.bags().folded(200)), atol=1e-5
    )


@pytest.mark.parametrize("n_rows", [2, 2047, 2048, 5000])
def test_features_are_counted_in_a_batch_of_any_size(n_rows):
    last = 2**18 - 1
    rows, ids = np.array([n_rows - 1, 0, n_rows - 1, n_rows - 1]), np.uint32([last, 9, 4, last])
    bags = count_features({7: [(rows, ids)]}, n_rows, 8)
    twice = 1 + np.log(2)
    assert bags.ids.tolist() == [9, 4, last]
    assert bags.weights == pytest.approx([1, *np.array([1, twice]) / np.hypot(1, twice)])
    assert bags.offsets[[7, 8, -2, -1]].tolist() == [0, 1, 1, 3]


def test_features_are_those_that_models_of_format_1_were_trained_on():
    """If this fails, stored models would give wrong answers: see docs/formats.md."""
    columns = [["ZX-104", "ab 7"], ["1,234.50", "-3"], ["Zürich", "東京"]]
    table = Table(
        "t", columns, ["orderCode", "Net €", "city"], context=Context("Orders", caption="2024")
    )
    found = Featuriser(np.zeros(0, np.uint32), 1000)([table])
    checksums = [crc32(bags.ids.astype("<i4").tobytes()) for bags in (found.deep, found.wide)]
    assert checksums == [508351178, 3215630886]
    sums = [found.deep.weights.sum(), found.wide.weights.sum(), found.statistics.sum()]
    assert sums == pytest.approx([61.0471, 95.2871, 4.7252], abs=1e-3)
