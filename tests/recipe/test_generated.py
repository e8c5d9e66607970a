import ipaddress
import json
import random
import re

import pytest
from stdnum import ean, isbn, luhn

from recipe.generated.draw import Draw
from recipe.generated.tables import generate_tables, load_fields
from recipe.generated.values import make_values
from recipe.vocabulary import read_toml


def column(spec, seed=0, locale="en_US"):
    return make_values(spec, Draw(random.Random(seed), 5, locale, {}))


def samples(field):
    specs = load_fields()[field].values
    return [value for spec in specs for seed in range(20) for value in column(spec, seed)]


def iban_remainder(number):
    solid = number.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in solid[4:] + solid[:4])) % 97


@pytest.mark.parametrize(
    ("field", "is_right"),
    [
        ("iban", lambda value: iban_remainder(value) == 1),
        ("card_number", lambda value: luhn.is_valid(re.sub("[ -]", "", value))),
        ("isbn", isbn.is_valid),
        ("barcode", ean.is_valid),
        ("ip_address", ipaddress.ip_interface),
        ("json", json.loads),
        ("email", re.compile(r"[\w.]+@[\w.-]+").fullmatch),
        ("street_address", re.compile("[^!#<>]+").fullmatch),
    ],
)
def test_values_are_what_their_label_says(field, is_right):
    assert [value for value in samples(field) if not is_right(value)] == []


def test_lookalikes_fail_their_checksum():
    assert not any(map(luhn.is_valid, column("invalid luhn !###############")))


def test_every_way_of_making_values_works_in_every_locale():
    specs = {spec for field in load_fields().values() for spec in field.values}
    local = [spec for spec in specs if "{{" in spec or spec.startswith("make")]
    for locale in {"en_US", *read_toml("data/themes.toml")["locales"].split()}:
        for spec in local:
            assert len(column(spec, locale=locale)) in (0, 5)
    assert all(column(spec) for spec in specs if not spec.startswith("pool"))


def test_themes_name_only_known_fields():
    settings = read_toml("data/themes.toml")
    lists = [
        theme.get(key, "") for theme in settings["themes"].values() for key in ("core", "rest")
    ]
    lists += [settings["strays"], settings["repeatable"], *settings["unsure"]]
    lists += settings["settled"].values()
    assert set(re.findall(r"\w+", " ".join(lists))) <= set(load_fields())


def test_no_pair_has_two_labels():
    tables = generate_tables(3000, {}, random.Random(0), "training")
    assert sum(len(table.relations) for table in tables) > 200
    for table in tables:
        # A telling unrelated pair is listed more than once, to weigh more.
        pairs = [frozenset(pair[:2]) for pair in [*table.relations, *set(table.unrelated)]]
        assert len(pairs) == len(set(pairs))


def test_a_period_ends_after_it_starts():
    for seed in range(30):
        draw = Draw(random.Random(seed), 5, "en_US", {})
        starts, ends = (make_values(f"make period {x} seconds", draw) for x in ("start", "end"))
        assert all(start < end for start, end in zip(starts, ends, strict=True))


def test_the_table_decides_what_a_bare_name_is():
    tables = generate_tables(6000, {}, random.Random(0), "training")
    assert sum(bool(table.name) for table in tables) > 0.8 * len(tables)
    assert not any("<" in header for table in tables for header in table.headers)
    named = {
        (table.id.split("-")[1], *table.types[i])
        for table in tables
        for i in table.types
        if table.headers[i] == "name"
    }
    assert {("catalogue", "product"), ("suppliers", "organization"), ("projects", "name")} <= named
