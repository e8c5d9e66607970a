import os

import pytest

# The same arithmetic on every machine, and in the processes that tests start.
os.environ["ACCELERATE_MIXED_PRECISION"] = "no"


@pytest.fixture(autouse=True)
def small_embedding_tables(monkeypatch):
    """Making, copying and saving a full one is most of a toy run's time."""
    monkeypatch.setattr("watchog.training.run.HASHED_ROWS", 4096)
