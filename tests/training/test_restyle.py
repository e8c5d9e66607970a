import copy
import random
import re
from dataclasses import replace

import pandas as pd
import pytest

from watchog.table import Relation, Table, is_missing
from watchog.training.restyle import restyle

TABLE = Table(
    id="orders",
    headers=["unit_price", "orderDate", "Is Paid", "ZIP", "customer name", ""],
    columns=[
        ["1234.50", "", "7.25"],
        ["2021-03-14", "2020-12-25T00:00:00.000", "N/A"],
        ["Yes", "no", "YES"],
        ["02134", "97301", "10001"],
        ["Ada Lovelace", "null"],
        [],
    ],
    types={0: ["money_amount"]},
    possible_types={3: ["postal_code", "identifier"]},
    relations=[Relation(4, 1, "person-birth_date")],
    unrelated=[(0, 3)],
)
VERSIONS = [restyle(TABLE, random.Random(seed)) for seed in range(500)]


def spellings(column, row):
    return {table.columns[column][row] for table in VERSIONS}


def test_labels_shape_and_gaps_are_kept():
    gaps = [list(map(is_missing, column)) for column in TABLE.columns]
    for table in VERSIONS:
        assert replace(table, columns=TABLE.columns, headers=TABLE.headers) == TABLE
        assert [list(map(is_missing, column)) for column in table.columns] == gaps
    assert len(spellings(0, 1)) > 5


def test_a_seed_gives_one_result_and_the_input_is_untouched():
    before = copy.deepcopy(TABLE)
    assert [restyle(TABLE, random.Random(seed)) for seed in range(500)] == VERSIONS
    assert before == TABLE


def test_numbers_change_their_marks():
    assert spellings(0, 0) == {"1234.50", "1234,50", "1.234,50", "1 234,50", "1,234.50", "1'234.50"}


@pytest.mark.parametrize(
    "cells", [["02134", "97301"], ["1998", "2024"], ["10.0.0.1"], ["1", "0"], ["9" * 5000]]
)
def test_codes_are_left_alone(cells):
    for seed in range(100):
        assert restyle(Table("t", [cells]), random.Random(seed)).columns == [cells]


@pytest.mark.filterwarnings("ignore:Parsing dates")
def test_dates_name_the_same_day():
    assert {"14/03/2021", "03/14/2021", "14.03.2021", "14 March 2021"} <= spellings(1, 0)
    assert {pd.to_datetime(cell) for cell in spellings(1, 0)} == {pd.Timestamp(2021, 3, 14)}


def test_a_real_time_of_day_survives():
    table = Table("t", [["2021-03-14 17:45:09"]])
    for seed in range(100):
        assert restyle(table, random.Random(seed)).columns[0][0].endswith(" 17:45:09")


def test_booleans_keep_their_truth():
    assert {cell.lower() for cell in spellings(2, 0)} == {"yes", "true", "y", "t", "1"}
    assert {cell.lower() for cell in spellings(2, 1)} == {"no", "false", "n", "f", "0"}


def test_headers_keep_their_words():
    seen = {table.headers[1] for table in VERSIONS}
    assert {"order_date", "ORDER_DATE", "Order Date", "OrderDate", "ORDERDATE"} <= seen
    assert {re.sub("[ _]", "", header).lower() for header in seen} == {"orderdate"}


def test_long_words_of_headers_are_sometimes_abbreviated():
    seen = {table.headers[4].lower() for table in VERSIONS}
    assert {"cust_name", "cstmr_name", "customer_name"} <= seen


def test_any_text_is_accepted():
    rng = random.Random(0)
    pieces = ["2021-13-45", "31/12/2020", "1,2", "٣", ".", "-", "_", " ", "İ", "0", "%", "\n", "no"]
    for _ in range(2000):
        header, *cells = ("".join(rng.choices(pieces, k=rng.randrange(3))) for _ in range(3))
        table = restyle(Table("t", [cells], [header]), rng)
        assert (len(table.headers), len(table.columns[0])) == (1, 2)
