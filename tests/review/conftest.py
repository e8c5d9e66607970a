"""A small lake, and the real command serving it."""

import csv
import json
import subprocess
import sys
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

import pytest

import watchog
from watchog.labels import LabelStore
from watchog.model.folder import ModelFolder
from watchog.review.session import Session
from watchog.training.adaptation.frozen import FrozenModel

NAMES = ["Ann Lee", "Bo Chan", "Carla Diaz", "David Egan", "Eve Fox", "Farid Gul", "Gina Holt"]
CITIES = ["Leeds", "York", "Bristol", "Glasgow", "Cardiff", "Oxford", "Belfast"]


def write_orders(path, seed):
    rng = Random(seed)
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["order_ref", "customer", "email", "city", "total"])
        for _ in range(20):
            name = rng.choice(NAMES)
            email = f"{name.lower().replace(' ', '.')}@example.org"
            code = f"SO-{rng.randint(2023, 2026)}-{rng.randrange(10**6):06}"
            writer.writerow([code, name, email, rng.choice(CITIES), f"{rng.uniform(5, 500):.2f}"])


@pytest.fixture
def lake(tmp_path, monkeypatch):
    """The working directory holds `lake/`, and `unseen.csv` of the same kind."""
    monkeypatch.chdir(tmp_path)
    Path("lake").mkdir()
    for seed in range(5):
        write_orders(f"lake/orders-{seed}.csv", seed)
    write_orders("unseen.csv", 99)
    return Path("lake")


@pytest.fixture(scope="session")
def frozen():
    return cache(lambda fresh: FrozenModel(ModelFolder.read(None), fresh=fresh))


@pytest.fixture
def open_session(tmp_path, frozen):
    def make(source, fresh=False, **keywords):
        store = LabelStore(tmp_path / "my.labels", create=True)
        return Session(source, frozen(fresh), store, **keywords)

    return make


@pytest.fixture
def scan_lake(lake):
    """Scan `lake/` into `catalogue/`, with the answers so far."""
    store = LabelStore("my.labels", create=True)
    return lambda: watchog.scan(lake, "catalogue", labels=store.path, workers=1)


class Running:
    def __init__(self, *arguments):
        command = [sys.executable, "-m", "watchog", "review", *arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.address = urlsplit(self.url)

    def request(self, path, body=None, **headers):
        """The status and the text. A path that starts with / is sent without the token."""
        connection = HTTPConnection(self.address.netloc)
        path = path if path.startswith("/") else self.address.path + path
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def call(self, name, **body):
        status, text = self.request(f"api/{name}", json.dumps(body))
        assert status == 200, text
        return json.loads(text)

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def start(lake):
    started = []

    def run(*arguments, browser=False):
        started.append(Running(*arguments, *["--no-browser"] * (not browser)))
        return started[-1]

    yield run
    for running in started:
        if running.process.returncode is None:
            running.kill()
