"""Columns that take more than a pattern to make. A field calls these as `make NAME`."""

import base64
import json
import random
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from uuid import UUID

import phonenumbers
import pycountry
from phonenumbers import PhoneNumberFormat, PhoneNumberType
from stdnum.iban import calc_check_digits

from recipe.generated.draw import Draw

MAKERS: dict[str, Callable[[Draw, str], list[str]]] = {}

_MAIL_HOSTS = "gmail.com|yahoo.com|outlook.com|hotmail.com|example.com|example.org|icloud.com"
_ACCOUNT_LAYOUTS = {
    "DE": "#" * 18,
    "FR": "#" * 23,
    "ES": "#" * 20,
    "BE": "#" * 12,
    "CH": "#" * 17,
    "GB": "????" + "#" * 14,
    "NL": "????" + "#" * 10,
    "IT": "?" + "#" * 22,
}
_DATE_FORMATS = (
    "%Y-%m-%d|%Y-%m-%d|%Y-%m-%d|%Y-%m-%d|%m/%d/%Y|%d/%m/%Y|%d.%m.%Y|%Y%m%d|%d %B %Y|%b %d, %Y"
    "|%d-%b-%y|%m/%d/%y|%Y/%m/%d|%A, %B %d, %Y|%Y年%m月%d日"
)
_TIMESTAMP_FORMATS = "%Y-%m-%d %H:%M:%S|%Y-%m-%dT%H:%M:%SZ|%Y-%m-%d %H:%M:%S.MS|%s|%sMS"


def _maker(function: Callable[[Draw, str], list[str]]) -> Callable[[Draw, str], list[str]]:
    MAKERS[function.__name__] = function
    return function


@_maker
def person(draw: Draw, layouts: str) -> list[str]:
    layout = draw.pick(layouts)
    return [
        layout.format(given=given, family=family, g=given[0], m=draw.faker.first_name()[0])
        for given, family, _ in draw.people
    ]


@_maker
def gender(draw: Draw, spellings: str) -> list[str]:
    male, female = draw.pick(spellings).split("/")
    return [female if person.female else male for person in draw.people]


@_maker
def username(draw: Draw, layouts: str) -> list[str]:
    layout = draw.pick(layouts)

    def plain(name: str) -> str:
        letters = re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name).lower())
        return letters or "".join(draw.rng.choices("aeiouklmnrst", k=6))

    return [
        layout.format(
            given=plain(given), family=plain(family), g=plain(given)[0], n=draw.rng.randint(1, 99)
        )
        for given, family, _ in draw.people
    ]


@_maker
def email(draw: Draw, layouts: str) -> list[str]:
    hosts = draw.pick(f"{_MAIL_HOSTS}|{draw.faker.domain_name()}|{draw.faker.domain_name()}")
    if draw.rng.random() < 0.5:
        hosts = f"{_MAIL_HOSTS}|{draw.faker.free_email_domain()}|{draw.faker.domain_name()}"
    return [f"{name}@{draw.pick(hosts)}" for name in username(draw, layouts)]


@_maker
def phone(draw: Draw, _: str) -> list[str]:
    """A region's example number, with its last digits drawn afresh."""
    style = draw.rng.choice(
        (PhoneNumberFormat.E164, PhoneNumberFormat.INTERNATIONAL, PhoneNumberFormat.NATIONAL)
    )
    kind = draw.rng.choice((PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE))
    example = phonenumbers.example_number_for_type(draw.locale[-2:], kind)
    assert example is not None and example.national_number is not None
    start = example.national_number // 10**6 * 10**6
    numbers = (
        phonenumbers.PhoneNumber(
            example.country_code,
            start + draw.rng.randrange(200_000, 10**6),
            italian_leading_zero=example.italian_leading_zero,
        )
        for _ in range(draw.n_rows)
    )
    return [phonenumbers.format_number(number, style) for number in numbers]


@_maker
def iban(draw: Draw, _: str) -> list[str]:
    """Accounts in several countries, written solid or in fours."""
    separator, accounts = draw.pick("| "), []
    for country, layout in draw.rng.choices(list(_ACCOUNT_LAYOUTS.items()), k=draw.n_rows):
        account = draw.faker.bothify(layout).upper()
        number = country + calc_check_digits(f"{country}00{account}") + account
        accounts.append(separator.join(re.findall(".{1,4}", number)))
    return accounts


@_maker
def moment(draw: Draw, argument: str) -> list[str]:
    """`FIRST_YEAR LAST_YEAR [FORMATS]`: moments in all of that span, or in a little of it."""
    first, last, *formats = argument.split(" ", 2)
    layout = draw.pick(formats[0] if formats else _DATE_FORMATS)
    days = 365 * (int(last) - int(first) + 1)
    # A long span stands for birthdays and the like, which never bunch.
    span = days if days > 10_000 else min(days, draw.rng.choice((1, 30, 365, 365, days)))
    start = datetime(int(first), 1, 1, tzinfo=UTC) + timedelta(draw.rng.randint(0, days - span))
    moments = [start + timedelta(draw.rng.uniform(0, span)) for _ in range(draw.n_rows)]
    if draw.rng.random() < 0.4 and days <= 10_000:
        moments.sort()
    return [_written(each, layout) for each in moments]


@_maker
def period(draw: Draw, argument: str) -> list[str]:
    """`start|end days|seconds`: one end of each row's period."""
    side, unit = argument.split()
    rng = random.Random(draw.period_seed)
    layout = rng.choice((_DATE_FORMATS if unit == "days" else _TIMESTAMP_FORMATS).split("|"))
    first, longest = (
        datetime(rng.randint(2005, 2025), 1, 1, tzinfo=UTC),
        rng.choice((14, 400, 4000)),
    )
    cells = []
    for _ in range(draw.n_rows):
        start = first + timedelta(rng.uniform(0, 700))
        end = start + timedelta(**{unit: rng.randint(1, longest)})
        cells.append(_written(start if side == "start" else end, layout))
    return cells


def _written(when: datetime, layout: str) -> str:
    """As `strftime` writes it, with `MS` for milliseconds."""
    # %s is not portable, and reads the machine's time zone.
    layout = layout.replace("%s", str(int(when.timestamp())))
    return when.strftime(layout.replace("MS", f"{when.microsecond // 1000:03}"))


@_maker
def position(draw: Draw, layouts: str) -> list[str]:
    """Points near one town, or towns all over the world."""
    layout, digits = draw.pick(layouts), draw.rng.choice((2, 3, 4, 4, 4, 5, 6, 6, 7))
    towns = [draw.faker.location_on_land() for _ in range(draw.rng.choice((1, draw.n_rows)))]
    spread = draw.rng.choice((0.02, 0.2, 1.5))
    cells = []
    for town in draw.rng.choices(towns, k=draw.n_rows):
        lat, lon = (round(float(x) + draw.rng.uniform(-spread, spread), digits) for x in town[:2])
        north, east = f"{abs(lat)}°{'NS'[lat < 0]}", f"{abs(lon)}°{'EW'[lon < 0]}"
        cells.append(layout.format(lat=lat, lon=lon, north=north, east=east))
    return cells


@_maker
def geometry(draw: Draw, layouts: str) -> list[str]:
    layout = draw.pick(layouts)
    points = position(draw, "{lon} {lat}")
    return [
        layout.format(", ".join(draw.rng.choices(points, k=draw.rng.randint(3, 6))))
        for _ in range(draw.n_rows)
    ]


@_maker
def sequence(draw: Draw, argument: str) -> list[str]:
    """`STARTS FORMATS`: rising whole numbers, with gaps where they stand for a sample of rows."""
    starts, layouts = argument.split(" ", 1)
    start, layout = int(draw.pick(starts)), draw.pick(layouts)
    if start > 1 and draw.rng.random() < 0.5:
        start = draw.rng.randint(start, 9 * start)
    span = draw.n_rows * draw.rng.choice((1, 1, 1, 4, 40))
    return [layout.format(start + n) for n in sorted(draw.rng.sample(range(span), draw.n_rows))]


@_maker
def years(draw: Draw, layouts: str) -> list[str]:
    layout, first = draw.pick(layouts), draw.rng.randint(1950, 2020)
    starts = sorted(draw.rng.choices(range(first, first + 10), k=draw.n_rows))
    return [layout.format(year, year + 1, (year + 1) % 100) for year in starts]


@_maker
def iso(draw: Draw, argument: str) -> list[str]:
    """`DATABASE FIELDS`: entries of an ISO list, from pycountry."""
    database, fields = argument.split()
    entries = list(getattr(pycountry, database))
    if database == "subdivisions":
        country = draw.locale[-2:]
        entries = [e for e in entries if e.country_code == country and not e.parent_code]
    field = draw.pick(fields)
    return [getattr(entry, field) for entry in draw.rng.choices(entries, k=draw.n_rows)]


@_maker
def uuid(draw: Draw, layouts: str) -> list[str]:
    layout = draw.pick(layouts)
    return [layout.format(UUID(int=draw.rng.getrandbits(128), version=4)) for _ in draw.people]


@_maker
def secret(draw: Draw, prefixes: str) -> list[str]:
    prefix, size = draw.pick(prefixes), draw.rng.choice((18, 24, 30, 39))
    return [
        prefix + base64.urlsafe_b64encode(draw.rng.randbytes(size)).decode()
        for _ in range(draw.n_rows)
    ]


@_maker
def document(draw: Draw, keys: str) -> list[str]:
    names = draw.rng.sample(keys.split("|"), draw.rng.randint(1, 4))
    as_list = draw.rng.random() < 0.2

    def make() -> object:
        values = (draw.faker.word(), draw.rng.randrange(500), draw.rng.random() < 0.5)
        record = {name: values[len(name) % 3] for name in names}
        return [record] if as_list else record

    return [json.dumps(make(), ensure_ascii=False) for _ in range(draw.n_rows)]


@_maker
def tags(draw: Draw, words: str) -> list[str]:
    separator = draw.pick(",|, |;|; ")
    return [
        separator.join(draw.rng.sample(words.split("|"), draw.rng.randint(1, 4)))
        for _ in range(draw.n_rows)
    ]


@_maker
def markup(draw: Draw, elements: str) -> list[str]:
    root, *children = draw.rng.sample(elements.split("|"), draw.rng.randint(2, 4))
    prolog = draw.pick('|||<?xml version="1.0"?>')

    def make() -> str:
        body = "".join(f"<{child}>{draw.faker.word()}</{child}>" for child in children)
        return f'{prolog}<{root} id="{draw.rng.randrange(999)}">{body}</{root}>'

    return [make() for _ in range(draw.n_rows)]


@_maker
def blob(draw: Draw, _: str) -> list[str]:
    """Files' first bytes. Their lengths vary, unlike those of digests and keys."""
    magic = draw.rng.choice((b"", b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0", b"%PDF-1.4"))
    blobs = [magic + draw.rng.randbytes(draw.rng.randint(40, 140)) for _ in range(draw.n_rows)]
    if draw.rng.random() < 0.5:
        return [base64.b64encode(each).decode() for each in blobs]
    prefix = draw.pick("|0x|\\x")
    return [prefix + each.hex() for each in blobs]
