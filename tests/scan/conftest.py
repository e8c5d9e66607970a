import csv
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache

import psutil
import pytest

from watchog import Annotator
from watchog.engines import Engine

PEOPLE = (
    "name,email,joined\n"
    "Maria Okafor,maria.okafor@example.org,2021-03-14\n"
    "Peter Lindqvist,peter.l@example.com,2019-11-02\n"
    "Susan Tanaka,stanaka@example.net,2022-07-30\n"
    "David Moreau,david.moreau@example.org,2020-01-21\n"
)


class Lake:
    """A folder of tables, and the folder that they are scanned into."""

    people = PEOPLE

    def __init__(self, root):
        self.path, self.out = root / "lake", root / "out"
        self.path.mkdir()

    def add(self, name, content=PEOPLE):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def fill(self, count):
        rows = "id,city\n{0},Lyon\n{0}1,Oslo\n"
        return [str(self.add(f"{n // 100}/{n:04}.csv", rows.format(n))) for n in range(count)]

    def add_pipe(self):
        """Reading it hangs until something is written to it."""
        path = self.path.parent / "pipe.csv"
        os.mkfifo(path)
        return path

    def lines(self):
        parts = sorted(self.out.rglob("*.jsonl"))
        return [line for part in parts for line in part.read_text().splitlines()]

    def results(self):
        return {result["id"]: result for result in map(json.loads, self.lines())}

    def ids(self):
        return sorted(json.loads(line)["id"] for line in self.lines())

    def errors(self):
        with open(self.out / "errors.csv", encoding="utf-8", newline="") as file:
            return {row["source"]: row["error"] for row in csv.DictReader(file)}

    def unread(self):
        with open(self.out / "unread.csv", encoding="utf-8", newline="") as file:
            return {row["source"]: row["reason"] for row in csv.DictReader(file)}

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.out.rglob("*") if path.is_file())

    @contextmanager
    def scanning(self, *arguments):
        """`watchog scan` in a process of its own, which leaves nothing running."""
        command = [sys.executable, "-m", "watchog", "scan", *arguments, "--out", self.out]
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                self.kill(process)

    @staticmethod
    def kill(process):
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()

    @staticmethod
    def workers(process):
        found = []
        for child in process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [child] * ("watchog.engines.worker" in " ".join(child.cmdline()))
        return found

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 240
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return result

    def reader_of(self, pipe):
        """Wait until a worker is stuck reading the pipe, and return the end to write to."""

        def opened():
            with suppress(OSError):
                return open(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "w")

        return self.wait_for(opened)

    def kill_and_wait(self, processes):
        def is_dead(process):
            with suppress(psutil.NoSuchProcess):
                return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
            return True

        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.wait_for(lambda: all(map(is_dead, processes)))


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


@pytest.fixture
def in_process(monkeypatch):
    """Scans start no worker, which takes longer than a small scan does."""
    monkeypatch.setattr(Engine, "map", lambda _, job, batches, **__: (job(x) for x in batches))


@pytest.fixture
def real_workers():
    """Ask for this where a call of `scan` must start processes, as the command's own runs do."""


@pytest.fixture(autouse=True)
def workers_in_this_process(request, monkeypatch):
    """Starting a worker and loading its model take far longer than most of these scans."""

    def run_here(engine, job, batches, **settings):
        if job.model.is_built_in:
            vars(job)["_annotator"] = built_in_annotator()
        yield from map(job, batches)

    if "real_workers" not in request.fixturenames:
        monkeypatch.setattr(Engine, "map", run_here)


@cache
def built_in_annotator():
    return Annotator.load(threads=1)
