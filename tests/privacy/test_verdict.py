import csv
import io
import json
from dataclasses import replace

import numpy as np
from stdnum import luhn

import watchog
from watchog import Table
from watchog.annotation import ColumnAnnotation, Privacy
from watchog.labels import Corrections
from watchog.labels.answers import answers_in
from watchog.model.folder import ModelFolder
from watchog.model.task import Label
from watchog.privacy import Assessor

FIRST = ["Ingrid", "Mateo", "Chloe", "Samuel", "Leila", "Victor"]
LAST = ["Larsen", "Ortega", "Dubois", "Okoye", "Hassan", "Novak"]
CITIES = ["Leeds", "Lyon", "Turin", "Porto", "Ghent", "Malmö"]
EMAILS = [f"{a}.{b}@example.org".lower() for a, b in zip(FIRST, LAST, strict=True)]
IDS = [str(n) for n in range(101, 107)]
PRICES = ["4.20", "12.99", "7.45", "3.10", "18.00", "5.75"]


def table(name_, **columns):
    return Table(name_, list(columns.values()), list(columns), name=name_)


def privacy(source, **options):
    return {x.header: x.privacy for x in watchog.annotate(source, **options).columns}


def assessed(**probabilities):
    types = ["given_name", "family_name", "product", "color"]
    row = np.array([[probabilities.get(name, 0) for name in types]])
    column = ColumnAnnotation(0, None, None, 0.4, [])
    tables, has_values = [Table("t", [["x"]])], np.array([True])
    [(found, _)] = Assessor(types, types).assess(tables, [column], row, has_values, {})
    return found


def test_doubt_between_personal_types_adds_up():
    torn = assessed(given_name=0.45, family_name=0.4, color=0.15)
    assert (torn.verdict, torn.categories) == ("yes", ["name"])
    assert assessed(given_name=0.2, product=0.8).verdict == "possible"
    assert assessed(color=0.5, product=0.5).verdict == "no"


def test_a_city_is_personal_among_members_and_not_among_warehouses():
    members = table("members", member_id=IDS, first_name=FIRST, last_name=LAST, city=CITIES)
    city = privacy(members)["city"]
    assert (city.verdict, city.categories) == ("yes", ["location"])
    depots = table("warehouses", warehouse_id=IDS, city=CITIES, capacity=["1200", "800"] * 3)
    assert privacy(depots)["city"] == Privacy("no")


def test_a_column_with_nothing_to_read_is_never_clean():
    found = privacy(table("t", id=IDS, email=[""] * 6, x7=[""] * 6))
    assert found["x7"].verdict == "unread"
    assert found["email"].verdict in ("yes", "possible")
    assert watchog.annotate(Table("t", [])).columns == []


def test_a_value_in_one_row_of_a_hundred_of_a_long_file_shows_in_every_format(command, tmp_path):
    notes = ["Left at the door"] * 1000
    notes[50::100] = [f"Write to {EMAILS[0]}"] * 10
    path = tmp_path / "parcels.csv"
    path.write_text("parcel,note\n" + "".join(f"{n},{x}\n" for n, x in enumerate(notes)))
    reason = "10 of 1,000 rows hold an e-mail address."
    shown = {
        x: command("annotate", path, "--format", x)[1] for x in ("json", "csv", "table", "html")
    }
    assert all(reason in text for text in shown.values())
    assert EMAILS[0] not in shown["json"] + shown["csv"]
    note = json.loads(shown["json"])["columns"][1]
    assert note["privacy"]["verdict"] == "yes" and "contact" in note["privacy"]["categories"]
    row = list(csv.DictReader(io.StringIO(shown["csv"])))[1]
    assert (row["privacy"], row["data_type"]) == ("yes", "text")


def test_check_digits_prove_a_columns_type():
    numbers = [f"{n}{luhn.calc_check_digit(str(n))}" for n in range(13069254, 73069254, 5999993)]
    [column] = watchog.annotate(table("t", sin=numbers)).columns
    assert (column.type, column.privacy.categories) == ("national_id", ["government_id"])


def corrected(source, types, new=(), model=None):
    corrections = Corrections(answers_in([replace(source, types=types)]), {"types": list(new)})
    return watchog.Annotator.load(model).annotate(source, overrides=[corrections]).columns


def test_a_persons_type_replaces_the_verdict_and_the_ancestors():
    source = table("t", a=IDS, b=EMAILS, c=PRICES, d=EMAILS)
    new = [Label("wage", personal=True, parent="money_amount"), Label("list_address")]
    types = {0: ["national_id"], 1: ["category"], 2: ["wage"], 3: ["list_address"]}
    columns = corrected(source, types, new)
    assert [x.privacy.verdict for x in columns] == ["yes", "no", "yes", "no"]
    assert columns[2].broader == ["money_amount"]


def test_a_persons_type_does_not_hide_what_is_inside_cells():
    source = table("t", note=["Fine", "Late", f"Ask {EMAILS[0]}"])
    assert corrected(source, {0: ["description"]})[0].privacy.verdict == "yes"


def test_none_of_these_rules_out_only_the_types_that_were_offered(orders_model):
    source = table("t", first_name=FIRST)
    answers = [corrected(source, {0: ["other"]}, model=x)[0] for x in (None, orders_model)]
    assert [x.privacy.verdict for x in answers] == ["no", "yes"]


def test_a_model_of_other_types_has_the_built_in_one_beside_it(orders_model, make_orders, tmp_path):
    members = table("members", first_name=FIRST, last_name=LAST, city=CITIES)
    found = privacy(members, model=orders_model).values()
    assert [x.verdict for x in found] == ["yes"] * 3
    assert [x.categories for x in found] == [["name"], ["name"], ["location"]]

    folder = ModelFolder.read(orders_model)
    labels = [replace(x, personal=x.name == "colour") for x in folder.tasks["types"].labels]
    tasks = folder.tasks | {"types": replace(folder.tasks["types"], labels=labels)}
    orders = next(x for x in make_orders(5, seed=1) if "Colour" in x.headers)
    columns = watchog.Annotator(replace(folder, tasks=tasks)).annotate(orders).columns
    assert columns[orders.headers.index("Colour")].privacy.verdict == "yes"


def test_people_are_noticed_among_firms_and_in_prose():
    firms = [f"{name} {kind}" for name in CITIES for kind in ("Foods Ltd", "Logistics GmbH")]
    people = ["Samuel Okoye", "Chloe Dubois"]
    assert privacy(table("t", company=firms))["company"].verdict == "no"
    mixed = privacy(table("t", company=firms + people))["company"]
    assert mixed == Privacy("possible", ["name"], ["2 of 14 rows may hold a person's name."])
    notes = [f"The pump was serviced and then signed off by {x} on site." for x in people]
    assert "name" in privacy(table("pumps", description=notes))["description"].categories
