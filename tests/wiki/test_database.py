import shutil
import tempfile

import pytest

from watchog.errors import WatchogError
from watchog.wiki import database

# A list cannot go to disk, and this one takes over 16 MB.
LARGE = "SELECT len(list(range)) AS n FROM range(2_000_000)"


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_query_that_runs_out_of_memory_is_given_more(monkeypatch, is_stored):
    monkeypatch.setattr(database, "MEGABYTES", 8)
    with database.scratch_database() as scratch:
        if is_stored:
            scratch.run(f"CREATE TABLE first AS SELECT 1; CREATE TABLE sizes AS {LARGE}")
        assert list(scratch.rows("FROM sizes" if is_stored else LARGE)) == [(2_000_000,)]


def test_past_the_most_memory_the_cause_is_named(monkeypatch):
    monkeypatch.setattr(database, "MEGABYTES", 8)
    monkeypatch.setattr(database, "MOST_MEGABYTES", 8)
    with pytest.raises(WatchogError, match="Memory"), database.scratch_database() as scratch:
        scratch.run(LARGE)


def test_what_a_killed_run_left_is_removed_but_not_a_running_one(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with database.scratch_database() as running:
        killed = shutil.copytree(running.folder, f"{running.folder}-killed")
        with database.scratch_database():
            assert running.folder.exists()
            assert not (tmp_path / killed).exists()
    assert not list(tmp_path.iterdir())


def test_grouping_in_parts_keeps_each_group_whole(monkeypatch):
    monkeypatch.setattr(database, "PART_ROWS", 10)
    with database.scratch_database() as scratch:
        rows = "SELECT range % 7 AS key FROM range(70)"
        scratch.group("sizes", rows, "key", "SELECT key, count(*) FROM part GROUP BY key")
        assert sorted(scratch.rows("FROM sizes")) == [(key, 10) for key in range(7)]
