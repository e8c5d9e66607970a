"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import watchog
from docs import make_api

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize(
    "page", [str(x.relative_to(ROOT)) for x in PAGES if "```python" in x.read_text("utf-8")]
)
def test_python_examples_run(page, clone):
    for example in examples(page, "python"):
        exec(example, {})


def test_the_tutorial_runs(clone, command):
    for line in "".join(examples("docs/tutorial.md", "sh")).splitlines():
        assert command(*shlex.split(line)[1:])[0] == 0
    assert watchog.annotate("examples/orders/june.csv").columns[0].is_a("identifier")
    taught = watchog.annotate("examples/orders/june.csv", "models/orders")
    assert [x.type for x in taught.columns] == ["order_code", "buyer", "date", "order_total"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current():
    assert make_api.PAGE.read_text("utf-8") == make_api.reference(), "Run `make docs`."
