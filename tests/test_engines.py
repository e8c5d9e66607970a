"""The engines, on work other than a scan's. tests/scan has kills, hangs and Ray."""

from functools import partial

import pytest

from watchog.engines import Engine
from watchog.errors import UsageError, WatchogError


def test_a_task_that_crashes_is_blamed_alone():
    batches = [[3, 1, 2], [-5, "x", -4]]
    finished = Engine(workers=1).map(partial(sorted, key=abs), batches, on_crash=lambda *x: x)
    assert [result for results in finished for result in results] == [
        *(1, 2, 3, -5),
        ("x", "TypeError: bad operand type for abs(): 'str'"),
        -4,
    ]


def test_a_crash_raises_where_nobody_takes_it():
    with pytest.raises(WatchogError, match="A worker failed: TypeError"):
        list(Engine(workers=1).map(partial(sorted, key=abs), [["x"]]))


def test_an_error_for_the_user_comes_through_as_it_is():
    with pytest.raises(UsageError, match="no engine named"):
        list(Engine(workers=1).map(Engine, [["spark"]]))
