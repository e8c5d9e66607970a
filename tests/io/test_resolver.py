"""From what a user names to what is read: folders, links, patterns and URLs of files."""

from pathlib import Path

import pytest

from watchog.io import input_files, read_tables

CSV = "name,age\nAnn Lee,41\nBo Chan,35\n"


@pytest.fixture(autouse=True)
def lake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("lake/a.csv", "lake/z/b.csv", "outside/c.csv", "other/d.csv"):
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(CSV)


def read(source):
    unread = {}
    return [table.id for table in read_tables(source, on_unread=unread.__setitem__)], unread


def test_linked_folders_are_followed_once_and_never_upwards(tmp_path):
    links = {
        "lake/linked": "outside",
        "lake/linked again": "outside",
        "lake/latest": "lake/z",
        "lake/z/loop": "lake",
        "outside/back": "lake",
        "lake/up": ".",
    }
    for link, target in links.items():
        Path(link).symlink_to(tmp_path / target)
    assert read("lake") == (
        ["lake/a.csv", "lake/linked/c.csv", "lake/z/b.csv"],
        {"lake/up": "it is a link to a folder above the source"},
    )
    assert sorted(Path(id_).name for id_ in read("lake/**/*.csv")[0]) == ["a.csv", "b.csv", "c.csv"]
    assert read("lake/lat*/*.csv")[0] == ["lake/latest/b.csv"]


def test_a_file_url_is_a_path(tmp_path):
    path = Path("lake/a.csv").rename(tmp_path / "a b#1.csv")
    for url in (path.as_uri(), f"file://{path}", path.as_uri().replace("//", "//localhost")):
        assert read(url)[0] == [str(path)]
        assert list(input_files(url)) == [path]


def test_the_inputs_include_what_a_label_sheet_names(tmp_path):
    Path("lake/labels.csv").write_text("file,column,label\nz/b.csv,name,x\nother/d.csv#1,age,y\n")
    found = input_files("lake/labels.csv", "sqlite:///outside/c.csv", "s3://bucket/a.csv", "-")
    assert list(map(str, found)) == [
        "lake/labels.csv",
        "lake/z/b.csv",
        "other/d.csv",
        "outside/c.csv",
    ]


def test_annotate_says_how_many_files_it_passed_over(command):
    for name in ("a.png", "b.png", ".env"):
        Path("lake", name).write_bytes(bytes(range(256)))
    status, output, errors = command("annotate", "lake", "--format", "json")
    assert (status, len(output.splitlines())) == (0, 2)
    assert "Passed over 3 files" in errors
    assert "lake/a.png and 1 more: " in errors
    assert command("annotate", "lake/a.png")[0] == 1
