from dataclasses import replace

import watchog
from watchog.table import Table
from watchog.training.mining import mined_examples
from watchog.training.settings import TrainSettings

LABELLED = [Table("a", [["1990-01-02"], ["Lima"]], types={0: ["schema:birthDate"], 1: ["city"]})]


def column(header, *cells):
    return Table(header, [["filler"], list(cells)], ["x", header])


def mined(unlabelled, labelled=LABELLED, validation=(), **settings):
    return mined_examples(labelled, validation, unlabelled, TrainSettings(**settings))


def test_a_header_that_spells_a_type_labels_its_column_and_is_then_hidden():
    (found,) = mined([column("BIRTH_DATE", "1985-07-30"), column("city hall", "Open")])
    assert (found.types, found.headers) == ({1: ["schema:birthDate"]}, None)


def test_a_type_is_only_topped_up():
    cities = [column("City", name) for name in ("Oslo", "Rome", "Kyiv", "Baku")]
    assert [len(mined(cities, mine_up_to=n)) for n in (0, 1, 3, 30)] == [0, 0, 2, 4]


def test_empty_repeated_and_validation_columns_are_passed_over():
    held = column("city", "Oslo")
    unlabelled = [column("city", ""), column("city", "Lima"), held, *[column("city", "Rome")] * 2]
    assert [x.columns[1] for x in mined(unlabelled, validation=[held])] == [["Rome"]]


def test_a_header_that_was_given_another_label_is_not_trusted():
    teams = replace(column("City", "Leeds United"), types={1: ["other"]})
    assert not mined([column("city", "Rome")], [*LABELLED, teams])


def test_training_learns_a_type_from_mined_columns(tmp_path):
    labelled = [Table("a", [["Q-17"], ["K-23"]], types={0: ["ticket"], 1: ["locker"]})]
    unlabelled = [column("Ticket", f"#{n}/{n}") for n in range(12)]
    unlabelled += [column("Locker", f"row {n} top") for n in range(12)]
    settings = {"epochs": 2, "wide_rows": 4096, "unlabelled_weight": 0}
    model = watchog.train(labelled, tmp_path / "m", unlabelled=unlabelled, start="none", **settings)
    found = [model.annotate(column("", x)).columns[1] for x in ("#40/40", "row 40 top")]
    assert [each.candidates[0].label for each in found] == ["ticket", "locker"]
