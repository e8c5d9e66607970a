"""Themed tables, put together from the fields of `data/fields` as `themes.toml` lays out."""

import random
import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path

from recipe.generated.draw import Draw
from recipe.generated.pools import Pools
from recipe.generated.values import make_values
from recipe.labels import fitting_relations, without_empty_labels
from recipe.vocabulary import read_toml, relations_by_types
from watchog.table import Relation, Table

_ROW_COUNTS = (1, 2, 3, 3, 3, 4, 4, 5, 5, 5, 6, 8, 10, 10, 12, 15, 20, 20, 25, 30, 30, 30)
_THEMES = "data/themes.toml"
_FIELDS = Path(__file__).parent.parent / "data" / "fields"

type Theme = dict[str, str]


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    headers: str
    values: tuple[str, ...]
    foreign: str = ""
    bare: str = ""


@cache
def load_fields() -> dict[str, Field]:
    entries = {
        name: entry
        for path in sorted(_FIELDS.glob("*.toml"))
        for name, entry in read_toml(f"data/fields/{path.name}").items()
    }

    def field(name: str) -> Field:
        entry = entries[name]
        model = field(entry["like"]) if "like" in entry else Field(name, name, "", ())
        return Field(
            name,
            entry.get("type", model.type),
            entry.get("headers", model.headers),
            tuple(entry.get("values", model.values)),
            entry.get("foreign", "" if "headers" in entry else model.foreign),
            entry.get("bare", ""),
        )

    return {name: field(name) for name in entries}


@cache
def load_links() -> dict[tuple[str, str], str]:
    """The relation that holds from one field to another wherever the two meet."""
    return {
        (subject, object_): relation
        for relation, links in read_toml(_THEMES)["links"].items()
        for subjects, objects in (link.split(" > ") for link in links)
        for subject in subjects.split()
        for object_ in objects.split()
    }


def generate_tables(n_columns: int, pools: Pools, rng: random.Random, split: str) -> list[Table]:
    settings = read_toml(_THEMES)
    names, themes = list(settings["themes"]), settings["themes"]
    weights = [theme["weight"] for theme in themes.values()]
    tables: list[Table] = []
    while n_columns > 0:
        locale = rng.choice(settings["locales"].split()) if rng.random() < 0.55 else "en_US"
        draw = Draw(rng, rng.choice(_ROW_COUNTS), locale, pools)
        (name,) = rng.choices(names, weights)
        table = _make_table(f"generated:{split}-{name}-{len(tables)}", themes[name], draw)
        if table.types:
            tables.append(table)
            n_columns -= len(table.columns)
    return tables


def _choose_fields(theme: Theme, draw: Draw) -> list[Field]:
    """Most of a theme's core, some of the rest, and now and then a stray. `a|b` means either."""
    rng, fields = draw.rng, load_fields()
    if "core" not in theme:
        linked = load_links()
        strays = rng.sample(list(fields), rng.choice((1, 1, 1, 2, 4, 6)))
        names = [a for a in strays if not any((a, b) in linked for b in strays)]
        return [fields[name] for name in names]
    rest = theme["rest"].split()
    slots = [slot for slot in theme["core"].split() if rng.random() < 0.88]
    slots += rng.sample(rest, min(len(rest), rng.choice((1, 2, 2, 3, 3, 4, 5, 6, 8, 10))))
    if rng.random() < 0.35:
        slots.append(rng.choice(read_toml(_THEMES)["strays"].split()))
    names = [name for slot in slots for name in draw.pick(slot).split("+")]
    # A field that is listed twice is likelier, and only some make sense twice in one table.
    repeatable = read_toml(_THEMES)["repeatable"].split()
    return [
        fields[name] for i, name in enumerate(names) if name in repeatable or name not in names[:i]
    ]


def _make_table(id_: str, theme: Theme, draw: Draw) -> Table:
    rng = draw.rng
    fields = _choose_fields(theme, draw)
    made = [(field, values) for field in fields if (values := _make_column(field, draw))]
    if rng.random() < 0.6:
        rng.shuffle(made)
    names = [field.name for field, _ in made]
    relations, unrelated = _pair_labels(names, rng)
    name = _table_name(theme, draw)
    table = Table(
        id_,
        [values for _, values in made],
        _make_headers([field for field, _ in made], theme, draw),
        types={i: [field.type] for i, (field, _) in enumerate(made)},
        relations=relations,
        name=name,
    )
    # A person's phone beside their employer is the telling case: the types alone would fit.
    telling = [
        (a, b)
        for a, b in unrelated
        if fitting_relations(table, a, b) or fitting_relations(table, b, a)
    ]
    unrelated = telling * 2 + unrelated[: len(names)]
    return without_empty_labels(replace(table, unrelated=unrelated))


def _make_column(field: Field, draw: Draw) -> list[str]:
    rng = draw.rng
    specs = rng.sample(field.values, len(field.values))
    if draw.is_foreign and rng.random() < 0.5:
        # Only Faker's patterns follow the locale, and the other ways would outnumber them.
        specs.sort(key=lambda spec: "{{" not in spec)
    values = next((column for spec in specs if (column := make_values(spec, draw))), [])
    if values and rng.random() < 0.1:
        values = draw.repeat(values[: rng.randint(1, 6)])
    if rng.random() < 0.15:
        share, gap = rng.choice((0.1, 0.1, 0.3, 0.7)), draw.pick("|||NULL|N/A|NA")
        values = [gap if rng.random() < share else value for value in values]
    return values


def _table_name(theme: Theme, draw: Draw) -> str:
    """Mostly one of the theme's names, and now and then one that says nothing, or none."""
    settings, chance = read_toml(_THEMES), draw.rng.random()
    if chance < 0.1:
        return ""
    if chance < 0.17 or "names" not in theme:
        return draw.pick(settings["vague_names"])
    foreign = draw.is_foreign and "foreign" in theme and draw.rng.random() < 0.7
    name = draw.pick(theme["foreign" if foreign else "names"])
    return draw.pick(settings["name_layouts"]).format(name).replace(" ", draw.pick("_|_|_| "))


def _make_headers(fields: list[Field], theme: Theme, draw: Draw) -> list[str]:
    rng, settings = draw.rng, read_toml(_THEMES)
    if rng.random() < 0.04:
        layout = draw.pick(settings["numbered_headers"])
        return [layout.format(i + 1, chr(ord("A") + i)) for i in range(len(fields))]
    foreign = draw.is_foreign and rng.random() < 0.7
    separator = draw.pick("_|_| ")
    core = re.findall(r"\w+", theme.get("core", ""))
    # One choice for the whole table, so that `ship to city` stands beside `ship to zip`.
    qualifiers = {name: draw.pick(words) for name, words in settings["qualifiers"].items()}
    qualifiers["table"] = draw.pick(theme.get("row", "record"))
    qualifiers["entity"], qualifiers["event"] = settings["entities"], settings["events"]

    def options(field: Field) -> str:
        chance = rng.random()
        if chance < 0.03:
            return str(settings["vague_headers"])
        # Only values that leave no doubt can be expected to win over their header.
        if chance < 0.08 and field.type in settings["evident_types"].split():
            return rng.choice(list(load_fields().values())).headers
        if chance > 0.92 and field.type in settings["plain_types"].split():
            return str(settings["generic_headers"])
        if field.bare and field.name in core and rng.random() < 0.45:
            if foreign and field.bare.startswith("name"):
                return str(settings["foreign_name_headers"])
            return field.bare
        return field.foreign if foreign and field.foreign else field.headers

    def choose(match: re.Match[str]) -> str:
        return draw.pick(qualifiers.get(match[1], match[1].replace(";", "|")))

    headers: list[str] = []
    for field in fields:
        tries = (re.sub("<([^<>]+)>", choose, _pick_header(options(field), rng)) for _ in range(4))
        headers.append(next((header for header in tries if header not in headers), ""))
    return [header.replace(" ", separator) for header in headers]


def _pick_header(options: str, rng: random.Random) -> str:
    """An option that stands for many headers is likelier than one that stands for itself."""
    headers = options.split("|")
    return rng.choices(headers, [1 + 2 * header.count("<") for header in headers])[0]


def _pair_labels(
    names: list[str], rng: random.Random
) -> tuple[list[Relation], list[tuple[int, int]]]:
    """The relations between fields, and the pairs that hold none, telling ones first."""
    links, settings = load_links(), read_toml(_THEMES)
    # With no full name in the table, part of one stands for the person.
    parts = () if "person" in names else ("family_name", "first_name_alone")
    roles = ["person" if name in parts else name for name in names]
    relations, unrelated = [], []
    for a, b in combinations(range(len(names)), 2):
        found = [
            Relation(subject, object_, links[roles[subject], roles[object_]])
            for subject, object_ in ((a, b), (b, a))
            if (roles[subject], roles[object_]) in links
        ]
        if found:
            # Part of a name is not what a key stands for.
            if found[0].label != "code-name" or names[found[0].object] not in parts:
                relations.append(found[0])
        elif not _is_open(names[a], names[b]) and not any(
            {roles[a], roles[b]} <= set(group.split()) for group in settings["unsure"]
        ):
            unrelated.append((a, b))
    subjects = {relation.subject for relation in relations}
    rng.shuffle(unrelated)
    unrelated.sort(key=lambda pair: subjects.isdisjoint(pair) and rng.random() < 0.6)
    return relations, unrelated


@cache
def _is_open(*pair: str) -> bool:
    """Whether two fields that are not linked might hold a relation under some of their headers."""
    a, b = (load_fields()[name].type for name in pair)
    fitting = relations_by_types().get((a, b), []) + relations_by_types().get((b, a), [])
    settled = read_toml(_THEMES)["settled"]
    return any(name in settled and set(settled[name].split()).isdisjoint(pair) for name in fitting)
