"""Kills, hangs, and two scans at once. A named pipe holds a worker at a known point."""

import signal
from pathlib import Path

import pytest

from watchog.cli.main import main
from watchog.scan import scan, state


def test_results_are_written_as_it_goes_and_a_kill_loses_and_repeats_nothing(lake, capsys):
    paths, pipe = lake.fill(300), lake.add_pipe()
    lake.out = lake.path / "out"
    with lake.scanning(lake.path, pipe, "--workers", "1") as process, lake.reader_of(pipe):
        lake.wait_for(lambda: len(lake.lines()) >= 250)
        assert main(["scan", str(lake.path), "--out", str(lake.out)]) == 2
        assert "Another scan is writing" in capsys.readouterr().err
        lake.kill(process)
    pipe.unlink()
    pipe.write_text(lake.people)

    summary = scan([lake.path, pipe], lake.out)

    assert summary.unchanged == 301 - summary.scanned >= 250
    assert not list(lake.out.glob(".watchog-*"))
    assert lake.ids() == [*paths, str(pipe)]


@pytest.mark.parametrize("n_renames", [0, 1, 3, 5])
def test_a_stop_between_any_two_writes_is_made_good(lake, monkeypatch, n_renames):
    monkeypatch.setattr(state, "PART_ITEMS", 4)
    paths = lake.fill(10)
    scan(lake.path, lake.out, workers=1)
    Path(paths.pop(0)).unlink()
    for path in paths:
        Path(path).write_text(lake.people)
    allowed, rename = iter(range(n_renames)), Path.replace

    def rename_or_stop(draft, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return rename(draft, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", rename_or_stop)
        scan(lake.path, lake.out, workers=1)
    assert len(lake.ids()) == len(set(lake.ids()))

    scan(lake.path, lake.out, workers=1)

    assert lake.ids() == paths
    assert {result["n_rows"] for result in lake.results().values()} == {4}
    assert (lake.out / "catalogue.html").read_text().count("joined") == 9


def test_a_killed_worker_is_replaced(lake):
    paths, pipe = lake.fill(3), lake.add_pipe()
    with lake.scanning(lake.path, pipe) as process:
        with lake.reader_of(pipe):
            lake.kill_and_wait(lake.workers(process))
        with lake.reader_of(pipe) as file:
            file.write(lake.people)
        assert process.wait(240) == 0
    assert lake.ids() == [*paths, str(pipe)]


def test_a_hanging_file_is_listed_and_stops_nothing(lake, real_workers):
    paths, pipe = lake.fill(3), lake.add_pipe()
    scan([pipe, lake.path], lake.out, timeout=2)
    assert lake.ids() == paths
    assert list(lake.errors()) == [str(pipe)]
    assert "nothing for 2 s, which --timeout can raise" in lake.errors()[str(pipe)]


def test_an_interrupt_ends_the_workers_with_no_traceback(lake):
    pipe = lake.add_pipe()
    with lake.scanning(pipe) as process, lake.reader_of(pipe):
        [worker] = lake.workers(process)
        process.send_signal(signal.SIGINT)
        assert process.wait(240) == 130
        assert "Traceback" not in process.stderr.read()
        assert not worker.is_running()
