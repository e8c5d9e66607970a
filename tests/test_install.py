"""The built wheel, alone or with one extra, in a new environment: nothing undeclared is needed."""

import os
import shutil
import subprocess
import sys
import threading
import tomllib
import urllib.request
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow
import pyarrow.orc
import pytest

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PAGE = "<table class='wikitable'><tr><th>Film<th>Director<tr><td>Alien<td>Ridley Scott</table>"

COMMANDS = {
    "": ["annotate examples/people.csv", "scan examples --out catalogue --workers 1"],
    "train": ["train examples/order-labels.csv --out model --set epochs=1"],
    "vectors": [
        "embed examples/orders --out a.index",
        "similar examples/people.csv --in a.index",
    ],
    "lake": ["annotate table.orc"],
    "wiki": [
        "wiki tables page.html --out t.jsonl",
        "wiki label t.jsonl --graph graph.tsv --out labelled.jsonl",
    ],
    "ray": ["scan examples --out catalogue --engine ray --workers 1"],
    "http": ["annotate {server}/examples/people.csv"],
}
# Their servers have tests of their own. Here the driver must load, and find none.
ABSENT_SERVERS = {
    "postgres": "postgresql:///db?host={folder}",
    "mysql": "mysql:///db?unix_socket={folder}/none.sock",
    "s3": "s3://none/people.csv",
}


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def server(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def install(wheel, tmp_path, server):
    """Install with an extra, and return what starts that environment's `watchog`."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.html").write_text(PAGE)
    (tmp_path / "graph.tsv").write_text("Ridley Scott\tdirector-film\tAlien\n")
    pyarrow.orc.write_table(pyarrow.table({"city": ["Lyon", "Graz"]}), tmp_path / "table.orc")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {
        "AWS_ENDPOINT_URL": server,
        "AWS_ACCESS_KEY_ID": "a",
        "AWS_SECRET_ACCESS_KEY": "b",
    }

    # At one path each time, environments share compiled modules, which halves the tests' time.
    venv, environment["PYTHONPYCACHEPREFIX"] = wheel.parent / "venv", str(wheel.parent / "compiled")

    def start(command):
        arguments = command.format(server=server, folder=tmp_path).split()
        return subprocess.Popen(
            [venv / "bin/watchog", *arguments],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def installed(extra):
        uv("venv", "--python", sys.executable, venv)
        uv("pip", "install", "--python", venv, f"{wheel}[{extra}]" if extra else wheel)
        return start

    yield installed
    shutil.rmtree(venv)


def test_every_extra_is_checked():
    assert {*PROJECT["optional-dependencies"]} <= {*COMMANDS, *ABSENT_SERVERS, "review", "dev"}


@pytest.mark.parametrize("extra", COMMANDS, ids=lambda extra: extra or "base")
def test_commands_run(install, extra, wheel):
    start = install(extra)
    for command in COMMANDS[extra]:
        with start(command) as process:
            output = process.communicate()[0]
        assert process.returncode == 0, output
    if not extra:
        heavy = [
            x for name in ("torch", "pyarrow") for x in wheel.parent.glob(f"venv/lib/*/*/{name}")
        ]
        assert heavy == []


@pytest.mark.parametrize("extra", ABSENT_SERVERS)
def test_drivers_load(install, extra):
    with install(extra)(f"annotate {ABSENT_SERVERS[extra]}") as process:
        output = process.communicate()[0]
    assert process.returncode == 1 and output.startswith("watchog: Cannot read"), output
    assert "install" not in output and "Traceback" not in output


def test_review_serves_its_page(install):
    with install("review")("review examples/orders --labels labels.db --no-browser") as process:
        try:
            words = (word for line in process.stdout for word in line.split())
            with urllib.request.urlopen(next(x for x in words if x.startswith("http"))) as page:
                assert b"Watchog" in page.read()
        finally:
            process.terminate()
