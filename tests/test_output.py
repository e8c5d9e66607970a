"""Watchog deletes or replaces only what it wrote, and never an input."""

import os
import stat
import subprocess
import sys

import pytest

from watchog.errors import UsageError
from watchog.output import DRAFT_PREFIX, remove_abandoned_drafts, replacing, replacing_folder

PEOPLE = "name,email\nAnn Lee,ann@example.org\nBo Chan,bo@example.org\n"


@pytest.fixture
def people(tmp_path):
    (tmp_path / "p.csv").write_text(PEOPLE)
    return tmp_path / "p.csv"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("source", ["p.csv", ".", "*.csv"])
def test_an_input_is_never_the_output(command, people, source):
    status, _, err = command("annotate", people.parent / source, "--out", people, "--overwrite")
    assert status == 2 and "also an input" in err and people.read_text() == PEOPLE


def test_a_run_that_read_nothing_replaces_nothing(command, tmp_path):
    good = tmp_path / "good.json"
    good.write_text("earlier")
    status, _, err = command("annotate", tmp_path / "typo.csv", "--out", good, "--overwrite")
    assert status == 1 and "typo.csv" in err and good.read_text() == "earlier"


def test_results_that_show_cells_are_private_and_a_mode_is_kept(command, people, tmp_path):
    assert command("annotate", people, "--out", tmp_path / "a.html")[0] == 0
    assert mode(tmp_path / "a.html") == 0o600
    (tmp_path / "a.json").touch(0o640)
    assert command("annotate", people, "--out", tmp_path / "a.json", "--overwrite")[0] == 0
    assert mode(tmp_path / "a.json") == 0o640


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="It needs a device that is full.")
def test_a_full_disk_is_an_error_with_no_traceback(people):
    with open("/dev/full", "w") as full:
        arguments = [sys.executable, "-m", "watchog", "annotate", people, "--format", "json"]
        run = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 1
    assert run.stderr == "watchog: Cannot write the results: No space left on device.\n"


def test_a_killed_runs_draft_is_removed_and_a_running_ones_stays(tmp_path):
    killed = (
        "import os, pathlib; from watchog.output import replacing\n"
        "with replacing(pathlib.Path('out'), overwrite=False): os._exit(9)"
    )
    with replacing(tmp_path / "mine", overwrite=False) as draft:
        draft.write_text("half")
        subprocess.run([sys.executable, "-c", killed], cwd=tmp_path)
        assert len(list(tmp_path.glob(f"{DRAFT_PREFIX}*"))) == 2
        remove_abandoned_drafts(tmp_path)
        assert len(list(tmp_path.glob(f"{DRAFT_PREFIX}*"))) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_a_folder_keeps_the_files_of_others(tmp_path):
    for name in ("old", "notes"):
        (tmp_path / name).write_text(name)
    with replacing_folder(tmp_path, own=["old"]) as draft:
        (draft / "new").write_text("new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "notes"]
    with pytest.raises(UsageError), replacing_folder(tmp_path, own=["new"]) as draft:
        (draft / "notes").write_text("ours")
    assert (tmp_path / "notes").read_text() == "notes"


@pytest.mark.parametrize("name", ["annotate", "scan", "embed"])
def test_a_url_is_no_place_to_write(command, people, monkeypatch, name):
    monkeypatch.chdir(people.parent)
    status, _, err = command(name, people, "--out", "s3://key:hunter2@bucket/out.json")
    assert status == 2 and "hunter2" not in err and list(people.parent.iterdir()) == [people]
