"""Kinds of column that tools for personal data often get wrong, each in a table of its own."""

import random
from datetime import datetime, timedelta

import pytest
from faker import Faker

import watchog

N_ROWS = 24
FLAGGED, CLEAN = {"yes", "possible"}, {"no"}


def digits(fake, count):
    return fake.numerify("%" + "#" * (count - 1))


def moment(fake, format_):
    return f"{datetime(2024, 1, 1) + timedelta(seconds=fake.random_int(0, 3 * 10**7)):{format_}}"


CASES = {
    "ssn": (lambda f: f.ssn().replace("-", ""), "national_id", FLAGGED),
    "aadhaar": (lambda f: Faker("en_IN").aadhaar_id(), "national_id", FLAGGED),
    "mobile_no": (lambda f: f.numerify("41555501##"), "phone_number", FLAGGED),
    "employee_bank_account": (lambda f: digits(f, 9), None, FLAGGED),
    "dob": (lambda f: f.date("%d.%m.%Y", datetime(2000, 1, 1)), "birth_date", FLAGGED),
    "passwd": (lambda f: f.word() + digits(f, 2), "password", FLAGGED),
    "body": (lambda f: f'{{"to": "{f.email()}", "retries": 2}}', "json", FLAGGED),
    "payee": (lambda f: f.name() if f.boolean(30) else f"{f.word().title()} Ltd", None, FLAGGED),
    "options": (lambda f: f'{{"sort": "asc", "limit": {digits(f, 2)}}}', "json", CLEAN),
    "agreement_no": (lambda f: "7731" + digits(f, 6), "identifier", CLEAN),
    "invoice_id": (lambda f: digits(f, 12), "identifier", CLEAN),
    "booked_on": (lambda f: moment(f, "%Y%m%d"), "date", CLEAN),
    "synced_at": (lambda f: moment(f, "%Y%m%d%H%M%S"), "date", CLEAN),
    "firmware_version": (lambda f: f.numerify("10.%.%#.%#"), "version", CLEAN),
}


@pytest.mark.parametrize("header", CASES)
def test_a_hard_column(header):
    make, type_, verdicts = CASES[header]
    Faker.seed(0)
    fake, rng = Faker(), random.Random(0)
    states = rng.choices(["open", "closed"], k=N_ROWS)
    table = watchog.Table("t", [[make(fake) for _ in states], states], [header, "status"])
    column = watchog.annotate(table).columns[0]
    assert column.privacy.verdict in verdicts
    assert type_ is None or column.is_a(type_)


def test_a_drug_is_health_data_beside_a_patient_and_not_in_a_price_list():
    def privacy(name, key, other):
        drugs = ["Metformin", "Lisinopril", "Atorvastatin", "Amoxicillin"]
        columns = [["101", "102", "103", "104"], drugs, ["4.20", "12.99", "7.45", "3.10"]]
        table = watchog.Table(name, columns, [key, "medication", other], name=name)
        return watchog.annotate(table).columns[1].privacy

    prescribed = privacy("prescriptions", "patient_id", "copay")
    assert (prescribed.verdict, prescribed.categories) == ("yes", ["health"])
    assert privacy("price_list", "item_no", "unit_price").verdict == "no"
