import re

from recipe.generated.tables import load_fields, load_links
from recipe.vocabulary import descendants, load_vocabulary, read_toml, relations_by_types

VOCABULARY = load_vocabulary()
LABELS = {*VOCABULARY["types"], "other"}


def test_entries_are_complete():
    assert len(VOCABULARY["types"]) >= 100 and len(VOCABULARY["relations"]) >= 40
    assert all(re.fullmatch("[a-z_2]+", name) for name in VOCABULARY["types"])
    assert all(re.fullmatch("[a-z_]+-[a-z_]+", name) for name in VOCABULARY["relations"])
    assert VOCABULARY["types"]["email"] == {
        "description": "An email address.",
        "example": "ada@example.org",
        "iri": "https://schema.org/email",
        "personal": True,
        "parent": None,
    }
    assert VOCABULARY["types"]["count"]["iri"] is None


def test_data_files_name_only_known_labels():
    rules, maps = read_toml("data/header_rules.toml"), read_toml("data/label_maps.toml")
    types = [rule["types"] for rule in rules["rules"]]
    for section in ("types", "object_types", "subject_types"):
        types += [names for source in maps[section].values() for names in source.values()]
    types += [*maps["shapes"], *maps["entity_classes"], *maps["role_types"].values()]
    types += [f"{rule['label']} {rule['types']}" for rule in rules["narrowing"]]
    types += [maps["finer_types"], maps["under_other"]]
    types += [name for pair in relations_by_types() for name in pair]
    assert set(" ".join(types).split()) <= LABELS

    relations = [rule["relation"] for rule in rules["pairs"]] + list(rules["signs"])
    relations += [names for source in maps["relations"].values() for names in source.values()]
    assert set(" ".join(relations).split()) <= set(VOCABULARY["relations"])


def test_every_label_can_be_generated():
    assert {field.type for field in load_fields().values()} == LABELS
    assert set(load_links().values()) == set(VOCABULARY["relations"])


def test_generated_relations_join_the_types_that_the_vocabulary_allows():
    fields = load_fields()
    for (subject, object_), relation in load_links().items():
        assert relation in relations_by_types()[fields[subject].type, fields[object_].type]


def test_relations_reach_a_types_descendants():
    assert descendants("account_number") == ["iban"]
    assert {"account_number", "iban"} < set(descendants("identifier"))
    assert "amount-currency" in relations_by_types()["price", "currency"]
