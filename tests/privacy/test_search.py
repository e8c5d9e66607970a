import random
import subprocess
import sys
import uuid

import pytest
from faker import Faker
from stdnum import isbn

from watchog.privacy.search import bayes_factor, find_values

PROSE = [f"Parcel {n} left the depot on 2025-03-{n % 28 + 1:02}." for n in range(1000)]
# Secrets are put together here, so that no scanner takes this file for a leak.
VALUES = {
    "ada.king@example.org": "an e-mail address",
    "josé@correo.example.es": "an e-mail address",
    "+44 20 7946 0018": "a phone number",
    "(202) 555-0143": "a phone number",
    "202-555-0143": "a phone number",
    "020 7946 0018": "a phone number",
    "4111 1111 1111 1111": "a payment card's number",
    "378282246310005": "a payment card's number",
    "DE89 3704 0044 0532 0130 00": "an IBAN",
    "GB82WEST12345698765432": "an IBAN",
    "536-22-1467": "a US social security number",
    "AB 12 34 56 C": "a British National Insurance number",
    "$2b$12$" + "aB3./" * 10 + "xyz": "a password's hash",
    "$argon2id$v=19$m=65536,t=3,p=4$c2FsdA$aGFzaA": "a password's hash",
    "AKIA" + "A1B2" * 4: "a token or secret key",
    "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0.c2ln": "a token or secret key",
    "mysql://app:" + "s3cret@db.example.com/shop": "a URL with a password",
}


def found(cells, header="notes"):
    return [(x.what, x.n_rows) for x in find_values(cells, header)]


@pytest.mark.parametrize("wrapping", ["{}", "Use {}, please.", '{{"v": "{}"}}', "<v>{}</v>"])
def test_a_value_is_found_in_one_row_of_a_hundred(wrapping):
    for value, what in VALUES.items():
        cells = [wrapping.format(value) if row % 100 == 7 else x for row, x in enumerate(PROSE)]
        assert found(cells) == [(what, 10)], value


@pytest.mark.parametrize(
    ("cell", "what"),
    [
        ("/join?to=ada%40example.org&x=1", "an e-mail address"),
        ("<to>ada&#64;example.org</to>", "an e-mail address"),
        (r'{"text": "pay\n4111111111111111"}', "a payment card's number"),
        ("user=ada&password=hunter22", "a password"),
        ('{"lastName": "King"}', "a person's name"),
        ("<surname>King</surname>", "a person's name"),
        ("Her SSN is 536221467.", "a US social security number"),
        ("Passport no. C01X00T47", "the number of a passport or a driving licence"),
        ("DOB: 12/03/1984", "a date of birth"),
        ("Call me on 07700900123", "a phone number"),
    ],
)
def test_escaped_and_named_values(cell, what):
    assert found([cell, "Nothing here"]) == [(what, 1)]


@pytest.mark.parametrize(
    ("locale", "method"),
    [
        *((x, "ssn") for x in ["en_US", "en_CA", "it_IT", "pl_PL", "nl_NL", "nl_BE", "sv_SE"]),
        *((x, "ssn") for x in ["fi_FI", "no_NO", "fr_FR", "de_CH", "tr_TR"]),
        *[("pt_BR", "cpf"), ("es_ES", "nif"), ("es_MX", "curp"), ("es_CL", "rut")],
        ("en_IN", "aadhaar_id"),
    ],
)
def test_national_ids_from_an_independent_generator(locale, method):
    fake = Faker(locale)
    fake.seed_instance(0)
    cells = [f"Checked {getattr(fake, method)()} today" for _ in range(10)]
    assert "government_id" in [x.category for x in find_values(cells + PROSE[:90], "notes")]


LOOK_ALIKES = {
    "order numbers": lambda rng: f"4{rng.randrange(10**15):015}",
    "order numbers in prose": lambda rng: f"Order {rng.randrange(10**15, 10**16)} has shipped",
    "ids of any length": lambda rng: str(rng.randrange(10 ** rng.randrange(6, 20))),
    "epoch seconds": lambda rng: str(1_700_000_000 + rng.randrange(10**8)),
    "epoch milliseconds": lambda rng: str(1_700_000_000_000 + rng.randrange(10**11)),
    "compact times": lambda rng: f"202503{rng.randint(10, 28)}{rng.randint(1000, 2359)}",
    "versions": lambda rng: ".".join(str(rng.randrange(200)) for _ in range(4)),
    "commits": lambda rng: rng.randbytes(20).hex(),
    "upper-case hashes": lambda rng: rng.randbytes(11).hex().upper(),
    "uuids": lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
    "fractions": lambda rng: repr(rng.random()),
    "signed amounts": lambda rng: f"+{rng.uniform(1e6, 1e9):.2f}",
    "spaced thousands": lambda rng: f"{rng.randrange(10**8, 10**9):_}".replace("_", " "),
    "isbns": lambda rng: isbn.to_isbn13(f"{rng.randrange(10**9):09}0"),
    "times with offsets": lambda rng: f"2025-03-01 10:{rng.randint(10, 59)}:00 +0100",
    "images and remotes": lambda rng: rng.choice(["logo@2x.png", "git@example.com:a/b.git"]),
    "masked secrets": lambda rng: rng.choice(['{"password": null}', "db://u:***@h", "pwd=${PWD}"]),
}


@pytest.mark.parametrize("kind", LOOK_ALIKES)
@pytest.mark.parametrize("n_rows", [20, 1000])
def test_what_passes_a_check_by_chance_is_no_finding(kind, n_rows):
    rng = random.Random(0)
    assert found([LOOK_ALIKES[kind](rng) for _ in range(n_rows)]) == []


def test_a_named_card_is_found_among_order_numbers():
    rng = random.Random(0)
    cells = [LOOK_ALIKES["order numbers"](rng) for _ in range(99)] + ["card 4111111111111111"]
    assert found(cells) == [("a payment card's number", 1)]


def test_a_header_names_numbers_that_say_nothing_alone():
    cells = ["536221467", "219440871"]
    assert found(cells, "ref") == []
    assert found(cells, "custSSN") == [("a US social security number", 2)]


def test_the_bayes_factor():
    # Two passes of three: 2! 1! / 4! against 0.1 * 0.1 * 0.9.
    assert 10 ** bayes_factor(2, 3, 0.1) == pytest.approx((1 / 12) / 0.009)


def test_the_end_of_a_very_long_cell_is_searched():
    assert found(["a." * 500_000 + " ada@example.org\0\ud800"]) == [("an e-mail address", 1)]


def test_validators_are_imported_only_when_the_filter_fires():
    program = (
        "import sys; from watchog.privacy.search import find_values as f;"
        "f(['Oslo', '12.50', '2025-03-01'], 'x');"
        "assert not {'stdnum', 'phonenumbers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
