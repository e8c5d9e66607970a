"""Headers as programmers write them, and what else a source says of its columns."""

from dataclasses import replace
from random import Random

import pytest

import watchog
from watchog.model.features.lexicon import Lexicon
from watchog.table import Table
from watchog.training.lexicon import learn_lexicon

LEXICON = Lexicon.parse("id,name,code,no,zip,delivery,due,amt=amount amt,cust=customer cust")


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("CUSTNO", "customer cust no"),
        ("inv_dueamt", "inv due amount amt"),
        ("DELIVERYZIPCODE", "delivery zip code"),
        ("order.shipperId2", "order shipper id 2"),
        ("shippername", "shipper name"),
        ("surgeon", "surgeon"),
    ],
)
def test_headers_are_spelt_out(header, words):
    assert LEXICON.spell_out(header) == words


def test_abbreviations_are_learnt_from_headers_that_differ_in_one_word():
    words = ("qty", "quantity", "count", "country")
    headers = [f"{before}_{word}" for before in ("order", "ship", "stock") for word in words]
    cells = ["the quantity", "a count by country"]
    lexicon = learn_lexicon([Table("t", [cells] * len(headers), headers)])
    assert lexicon.spell_out("SHIPQTY") == "ship quantity qty"
    assert lexicon.spell_out("stock_count") == "stock count"
    assert Lexicon.parse(lexicon.text()).spellings == lexicon.spellings


def table(name, rng):
    """Only its name tells what a table's `name` column holds."""
    words = ["".join(rng.choices("aeiklmnors", k=6)) for _ in range(5)]
    mails = [f"{word}@example.org" for word in words]
    types = {0: [{"products": "product", "staff": "person"}[name]], 1: ["mailbox"]}
    return Table(f"{name}-{words[0]}", [words, mails], ["name", "email"], types, name=name)


def test_a_tables_name_and_a_lone_header_are_evidence(tmp_path):
    rng = Random(0)
    tables = [table(name, rng) for name in ("products", "staff") * 40]
    settings = {"epochs": 6, "wide_rows": 4096, "emptied_share": 0.2, "second_look": False}
    watchog.train(tables, tmp_path / "m", start="none", **settings)
    annotator = watchog.Annotator.load(tmp_path / "m")
    assert annotator.annotate(table("products", rng)).columns[0].type == "product"
    assert annotator.annotate(table("staff", rng)).columns[0].type == "person"
    empty = replace(table("staff", rng), columns=[[], []])
    assert annotator.annotate(empty).columns[1].type == "mailbox"
    assert annotator.annotate(empty, headers=False).columns[1].type is None
