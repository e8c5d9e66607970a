import json
from pathlib import Path

import pytest

import watchog
from watchog.annotation import Privacy

ROWS = """ref,desk,note,tier
E10001,ada@example.org,see badge B-77,gold
E10002,bo@example.org,none yet,Silver
E10003,cy@example.org,none yet,gold
"""


@pytest.fixture(autouse=True)
def staff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hr").mkdir()
    Path("hr/desks.csv").write_text(ROWS)


def write(*rules):
    Path("rules.toml").write_text("".join(f"[[rule]]\n{rule}\n" for rule in rules))
    return "rules.toml"


def columns(*rules, **options):
    return watchog.annotate("hr/desks.csv", rules=write(*rules), **options).columns


@pytest.mark.parametrize(
    ("conditions", "matched"),
    [
        ("header = 'RE*'", [0]),
        ("header = ['ref', 'tier']\ntable = 'desks'", [0, 3]),
        ("header = 'ref'\ntable = 'desks.csv'", [0]),
        ("header = 'ref'\ntable = 'sales/*'", []),
        ("table = 'hr/*'", [0, 1, 2, 3]),
        (r"pattern = 'E\d{5}'", [0]),
        (r"pattern = 'E\d{4}'", []),
        ("values = ['gold', 'silver']", [3]),
        ("values = ['gold']", []),
        ("values = ['gold']\nshare = 0.5", [3]),
        (r"contains = 'B-\d+'", [2]),
    ],
)
def test_what_a_rule_matches(conditions, matched):
    assert [x.index for x in columns(f"{conditions}\nverdict = 'yes'") if x.rule] == matched


def test_a_rule_gives_a_new_type_and_a_verdict_under_its_name():
    rule = "name = 'Staff'\nheader = 'ref'\ntype = 'staff_number'\nverdict = 'yes'"
    column = columns(f"{rule}\ncategories = 'employment'", "header = 'ref'\nignore = true")[0]
    assert (column.type, column.rule, column.by_person) == ("staff_number", "Staff", False)
    assert column.privacy == Privacy("yes", ["employment"], ["The rule 'Staff' says so."])


def test_a_type_alone_brings_its_own_verdict_and_a_new_one_hides_nothing():
    ref, desk, *_ = columns("header = 'ref'\ntype = 'national_id'", "header = 'desk'\ntype = 'box'")
    assert (ref.privacy.verdict, ref.privacy.categories) == ("yes", ["government_id"])
    assert (desk.type, desk.privacy.verdict, desk.rule) == ("box", "yes", "rules.toml, line 4")


def test_ignore_quiets_a_column_until_a_person_says_otherwise():
    rules = "header = 'desk'\nignore = true", "header = 'ref'\nverdict = 'yes'"
    assert columns(*rules)[1].privacy.verdict == "no"
    Path("l.csv").write_text(
        "file,column,label\nhr/desks.csv,desk,email\nhr/desks.csv,ref,identifier"
    )
    ref, desk, *_ = columns(*rules, labels="l.csv")
    assert (ref.privacy.verdict, desk.privacy.verdict, desk.rule) == ("yes", "yes", None)


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    table = watchog.Table("t", [["a" * 100_000 + "!"]], ["x"])
    rules = write("pattern = '(a+)+'\nverdict = 'yes'", "contains = '(a|aa)+$'\nverdict = 'yes'")
    assert watchog.annotate(table, rules=rules).columns[0].rule is None


@pytest.mark.parametrize(
    ("rule", "line", "message"),
    [
        ("header = a\nignore = true", 5, "Invalid value"),
        ("heder = 'a'\nignore = true", 5, "did you mean header?"),
        ("ignore = true\npattern = '(?=a)'", 6, "RE2"),
        ("ignore = true\npattern = '(a'", 6, "missing )"),
        ("header = 'a'\nverdict = true", 6, "verdict must be"),
        ("header = []\nignore = true", 5, "list of texts"),
        ("header = 'a'\nverdict = 'yes'\ncategories = ['x']", 7, "among name,"),
        ("values = 'a'\nshare = 80\nignore = true", 6, "at most 1"),
        ("header = 'a'\nverdict = 'no'\nignore = true", 7, "both"),
        ("header = 'a'", 4, "must set"),
        ("ignore = true", 4, "to match on"),
        ("header = 'a'\nignore = true\n[[rules]]", 7, "[[rule]]"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(command, rule, line, message):
    rules = write("header = 'a'\nignore = true", rule)
    status, out, err = command("annotate", "hr", "--rules", rules)
    assert (status, out) == (2, "")
    assert f"rules.toml, line {line}: " in err and message in err


@pytest.mark.parametrize("format_", ["table", "json", "csv"])
def test_every_format_names_the_rule(command, format_):
    rules = write("name = 'Shared desks'\nheader = 'desk'\nignore = true")
    assert "Shared desks" in command("annotate", "hr", "--rules", rules, "--format", format_)[1]


def test_the_rules_are_never_overwritten(command):
    rules = write("header = 'a'\nignore = true")
    assert command("annotate", "hr", "--rules", rules, "--out", rules, "--overwrite")[0] == 2


def test_a_scan_is_redone_when_the_rules_change(command):
    def scan(verdict):
        rules = write(f"header = 'ref'\nverdict = '{verdict}'")
        _, _, err = command("scan", "hr", "--out", "out", "--workers", 1, "--rules", rules)
        result = json.loads(next(Path("out/results").glob("*.jsonl")).read_text())
        return "1 scanned" in err, result["columns"][0]["privacy"]["verdict"]

    assert list(map(scan, ["yes", "yes", "no"])) == [(True, "yes"), (False, "yes"), (True, "no")]
