import json

import pytest

from watchog.cli.main import main
from watchog.io import write_records
from watchog.table import Context, Table


@pytest.fixture
def make_table():
    def make(title, headers, *rows, section="", intro=""):
        """A cell that starts with @ links to the article of its name."""
        columns = [list(cells) for cells in zip(*rows, strict=True)]
        return Table(
            id=title,
            headers=headers,
            columns=[[cell.removeprefix("@") for cell in cells] for cells in columns],
            links=[[[cell[1:]] if cell[:1] == "@" else [] for cell in cells] for cells in columns],
            context=Context(page_title=title, page_intro=intro, section_title=section),
        )

    return make


@pytest.fixture
def films(make_table):
    return make_table(
        "List of thriller films",
        ["Film", "Director", "Released", "Notes"],
        ["@Heat (1995 film)", "@Michael Mann", "15 December 1995", "A remake"],
        ["@Alien (film)", "@Ridley Scott", "1979", ""],
        ["@Se7en", "@David Fincher", "TBA", "Restored"],
    )


@pytest.fixture
def graph(tmp_path):
    path = tmp_path / "graph.tsv"
    path.write_text(
        "Michael Mann\tdirector-film\tHeat (1995 film)\n"
        "Michael Mann\twriter-film\tHeat (1995 film)\n"
        "Ridley Scott\tdirector-film\tGladiator (2000 film)\n"
        "Someone Else\tdirector-film\tAlien (film)\n"
    )
    return path


@pytest.fixture
def films_file(tmp_path, films):
    write_records([films], tmp_path / "films.jsonl")
    return tmp_path / "films.jsonl"


@pytest.fixture
def wiki():
    return lambda *arguments: main(["wiki", *map(str, arguments)])


@pytest.fixture
def json_lines():
    return lambda path: [json.loads(line) for line in path.read_text().splitlines()]
