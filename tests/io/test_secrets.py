"""No cell and no password becomes a header, an id or part of a message."""

import json

import pytest

import watchog
from watchog.errors import WatchogError, redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql://me:SECRET@db/shop", "postgresql://me:***@db/shop"),
        (" postgresql:/me:SECRET@db/shop", " postgresql:/me:***@db/shop"),
        ("/home/me/postgresql:/me:SECRET@db", "/home/me/postgresql:/me:***@db"),
        ("postgresql//me:SE CRET@db", "postgresql//me:***@db"),
        ("mysql://me@corp:S@E/C:RET@db", "mysql://me@corp:***@db"),
        ("me:SECRET@db/shop", "me:***@db/shop"),
        ("jdbc:oracle:thin:me/SECRET@db", "jdbc:***@db"),
        ("host=db password=SECRET user=me", "host=db password=*** user=me"),
        ("host=db password = 'SE CRET'", "host=db password = ***"),
        ("Server=db;Pwd={SE;CRET};User Id=me", "Server=db;Pwd=***;User Id=me"),
        ("jdbc:sqlserver://db;password=SE&CRET", "jdbc:sqlserver://db;password=***"),
        ("https://x/a.csv?X-Amz-Signature=SECRET&v=1", "https://x/a.csv?X-Amz-Signature=***&v=1"),
    ],
)
def test_passwords_are_redacted(text, shown):
    assert redact(text) == redact(shown) == shown
    assert str(WatchogError(f"Cannot read {text}: ask a@b.")) == f"Cannot read {shown}: ask a@b."


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me@db:5432/shop#a@b",
        "https://example.org:8080/@scope/a.csv",
        "lake/token=1/10:30@site.csv",
        r"C:\mail\a@b.csv",
    ],
)
def test_other_names_are_left_alone(text):
    assert redact(text) == text


PATIENTS = [
    "Amara Okafor,Diabetes,Lagos",
    "John Smith,Asthma,London",
    "Maria Garcia,Hypertension,Madrid",
    "Wei Chen,Migraine,Shanghai",
    "Fatima Khan,Arthritis,Karachi",
    "Peter Novak,Influenza,Prague",
]


def annotate(tmp_path, *lines, **options):
    (tmp_path / "file").write_text("\n".join(lines) + "\n")
    return watchog.annotate(tmp_path / "file", **options)


@pytest.mark.parametrize("first", range(len(PATIENTS)))
def test_the_first_person_is_no_header(tmp_path, first):
    found = annotate(tmp_path, *PATIENTS[first:], *PATIENTS[:first])
    assert (found.table.headers, found.table.n_rows) == (None, len(PATIENTS))
    assert [column[0] for column in found.table.columns] == PATIENTS[first].split(",")
    assert not any(cell in str(found.to_dict()) for cell in PATIENTS[first].split(","))


@pytest.mark.parametrize(
    "header",
    ["name,condition,city", "Patient,Diagnosis,Town", "PAT_NM,DX_CD,LOC", "Nom,Maladie,Ville"],
)
def test_words_above_words_stay_a_header(tmp_path, header):
    found = annotate(tmp_path, header, *PATIENTS)
    assert [column.header for column in found.columns] == header.split(",")
    assert (found.table.n_rows, found.table.skipped) == (len(PATIENTS), [])


def test_a_header_that_is_named_is_never_doubted(tmp_path):
    assert annotate(tmp_path, *PATIENTS, header_row=1).columns[0].header == "Amara Okafor"


@pytest.mark.parametrize(
    "text",
    [
        "SECRET",
        "my_SECRET_token",
        "ghp_16C7e42F292c6912E7710c838347Ae178B4aSECRET",
        "admin,SECRET",
        "DB_PASSWORD=SECRET",
        "DB_PASSWORD=SECRET\nDB_USER=admin\nDB_HOST=localhost",
        "export DB_PASSWORD='SECRET'\n\n# the rest\nexport DEBUG=1",
        "password: SECRET\nuser: admin\nhost: localhost",
    ],
)
def test_a_secret_is_no_header(tmp_path, text):
    assert "SECRET" not in str(annotate(tmp_path, text).to_dict())


EMAILS = [f"SECRET{n}@example.org" for n in range(12)]
PEOPLE = [f"Secret {name}" for name in ["Okafor", "Smith", "Garcia", "Chen"]]


@pytest.mark.parametrize(
    "document",
    [
        dict.fromkeys(EMAILS, "admin"),
        {EMAILS[0]: {"age": 3}},
        {email: [{"sku": "a"}] for email in EMAILS},
        {email: ["a", "b"] for email in EMAILS},
        {"users": {email: {"age": 3} for email in EMAILS}},
        {"age": dict.fromkeys(EMAILS, 3), "city": dict.fromkeys(EMAILS, "York")},
        [{"id": 1, "roles": {email: "admin"}} for email in EMAILS],
        [{f"SECRET_{n}": {"age": 3}} for n in range(12)],
        dict.fromkeys(PEOPLE, "asthma"),
        {name: {"age": 3} for name in PEOPLE},
        {"age": dict.fromkeys(PEOPLE, 3), "city": dict.fromkeys(PEOPLE, "York")},
    ],
)
def test_keys_that_are_data_are_cells(read, document):
    table = read(json.dumps(document))
    assert "secret" not in f"{table.id}{table.name}{table.headers}".lower()
    [keys] = [c for h, c in zip(table.headers, table.columns, strict=True) if h.endswith("key")]
    assert all(key.lower().startswith("secret") for key in keys)


@pytest.mark.parametrize("start", [[], ["convert", "--from=sato", "--out=out.jsonl"]])
@pytest.mark.parametrize(
    "url",
    [
        "postgresql:/me:SECRET@db/shop",
        " postgresql://me:SECRET@db/shop",
        "host=db password=SECRET",
        "Server=db;password=SECRET",
        "nosuch://me:SECRET@db/shop",
        "nosuch://db/shop;user=me;password=SECRET",
    ],
)
def test_commands_print_no_password(command, monkeypatch, tmp_path, start, url):
    monkeypatch.chdir(tmp_path)
    status, output, errors = command(*start or ["annotate"], url)
    assert status != 0
    assert "SECRET" not in output + errors


def test_a_scan_stores_no_first_row(tmp_path, command):
    (lake := tmp_path / "lake").mkdir()
    (lake / "patients.csv").write_text("\n".join(PATIENTS))
    (lake / "token").write_text("Okafor2024!\n")
    (lake / "env.txt").write_text("# the database\nDB_PASSWORD=Okafor\nDB_PORT=5432\n")
    (lake / "users.json").write_text('{"Okafor@example.org": {"age": 3}}')
    assert command("scan", lake, "--out", tmp_path / "out", "--write-schemas")[0] == 0
    stored = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert any(b"patients.csv" in content for content in stored)
    assert not any(b"Okafor" in content for content in stored)
