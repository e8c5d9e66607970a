"""The templates that fill table cells, rendered as HTML."""

import calendar
import re
from collections.abc import Callable
from functools import partial
from html import unescape
from itertools import count
from urllib.parse import quote

from watchog.wiki.titles import country_of

PIPE = "\x03"
"""Stands for a `|` that belongs to a table, until all the templates around it are rendered."""

_NAMED = re.compile(r"\s*([\w -]{1,50}?)\s*=")


class Arguments:
    """A template's arguments, by name or number. A missing one is empty."""

    def __init__(self, texts: list[str], language: str) -> None:
        self.language = language
        self._values: dict[str, str] = {}
        numbers = map(str, count(1))
        for text in texts:
            named = _NAMED.match(text) if "=" in text else None
            name, value = (named[1], text[named.end() :]) if named else (next(numbers), text)
            self._values[name] = value.strip()

    def __getitem__(self, name: int | str) -> str:
        return self._values.get(str(name), "")

    def positional(self) -> list[str]:
        return [value for name, value in self._values.items() if name.isdecimal() and value]

    def country(self, name: int | str = 1) -> str:
        return country_of(self[name], self.language) or self[name]


def link(target: str, text: str = "") -> str:
    return f'<a href="./{quote(unescape(target), safe="#", errors="replace")}">{text or target}</a>'


def render_template(name: str, arguments: Arguments) -> str | None:
    """What a reader sees of the template, or None where it is not known."""
    key = name.lower().removeprefix("template:")
    if country := country_of(name, arguments.language):
        return link(country)
    if key in _TEMPLATES:
        return _TEMPLATES[key](arguments)
    if key.startswith("formatnum:"):
        return "" if "{" in key else _grouped(name.partition(":")[2].strip())
    if key.startswith("lang-"):
        return arguments[1]
    return "" if _UNSEEN.fullmatch(key) else None


def _flag(arguments: Arguments) -> str:
    country = arguments.country()
    return link(country, arguments["name"] or country.removesuffix(" (country)"))


def _flag_icon(arguments: Arguments) -> str:
    return link(arguments.country(), " ")


def _national_team(sport: str, arguments: Arguments) -> str:
    country = arguments.country()
    return link(f"{country} {sport} team", arguments["name"] or country)


def _sort_name(arguments: Arguments) -> str:
    name = f"{arguments[1]} {arguments[2]}".strip()
    if arguments["nolink"]:
        return name
    page = f"{name} ({arguments['dab']})" if arguments["dab"] else name
    return link(arguments[3] or page, name)


def _date(arguments: Arguments) -> str:
    parts = [arguments[1], arguments[2], arguments[3]]
    if re.fullmatch(r"\d{4}-\d\d?(-\d\d?)?", parts[0]):
        parts = [*parts[0].split("-"), ""][:3]
    year, month, day = parts
    if re.fullmatch(r"0?[1-9]|1[0-2]", month):
        month = calendar.month_name[int(month)]
    day = day.lstrip("0")
    if day and not (arguments["df"] or arguments["format"] == "dmy"):
        return f"{month} {day}, {year}"
    return f"{day} {month} {year}".strip()


def _convert(arguments: Arguments) -> str:
    """The quantity as its source gave it, without the conversion."""
    parts = arguments.positional()
    # A range (5|to|10|km) and two units (6|ft|2|in) both end at the fourth argument.
    has_second = len(parts) > 3 and parts[2][0].isdigit()
    return " ".join(map(_grouped, parts[: 4 if has_second else 2]))


def _grouped(number: str) -> str:
    match = re.fullmatch(r"(-?[1-9]\d{3,20})(\.\d+)?", number)
    return f"{int(match[1]):,}{match[2] or ''}" if match else number


def _coordinates(arguments: Arguments) -> str:
    return " ".join(part for part in arguments.positional() if ":" not in part)


def _fraction(arguments: Arguments) -> str:
    parts = arguments.positional()
    return " ".join([*parts[:-2], "/".join(parts[-2:] if len(parts) > 1 else ["1", *parts])])


def _ship(prefix: str, arguments: Arguments) -> str:
    name = f"{prefix} {arguments[1]}"
    return link(f"{name} ({arguments[2]})" if arguments[2] else name, name)


def _squad(*headers: str) -> Callable[[Arguments], str]:
    return lambda _: f"\n{{{PIPE} class=wikitable\n! {' !! '.join(headers)}"


def _row(*cells: str) -> str:
    return f"\n{PIPE}-" + "".join(f"\n{PIPE} {' '.join(cell.split())}" for cell in cells)


def _club_player(a: Arguments) -> str:
    return _row(a["no"], a["pos"], link(a.country("nat")) if a["nat"] else "", a["name"])


def _national_player(a: Arguments) -> str:
    return _row(*(a[name] for name in ("no", "pos", "name", "age", "caps", "goals", "club")))


def _fixed(text: str, arguments: Arguments) -> str:
    return arguments[1] or text


def _named(names: str, render: Callable[[Arguments], str]) -> dict[str, Callable[[Arguments], str]]:
    return dict.fromkeys(names.split("|"), render)


# Shaded cells and symbols, with the text that each shows unless given another.
_FIXED_TEXTS = {
    "yes|y|ya|tick|check mark|aye|yes2": "Yes",
    "no|n|na|cross|nay|no2|xmark": "No",
    "won|win": "Won",
    "nom|nominated": "Nominated",
    "n/a": "N/A",
    "dunno|unk|unknown": "Unknown",
    "partial": "Partial",
    "maybe": "Maybe",
    "pending": "Pending",
    "tba": "TBA",
    "cmain": "Main",
    "crecurring": "Recurring",
    "cguest": "Guest",
    "gold1": "1",
    "silver2": "2",
    "bronze3": "3",
    "!": PIPE,
    "!!": 2 * PIPE,
    "pipe": "&#124;",
    "=": "&#61;",
    "'": "'",
    "'s": "'s",
    "ndash|--": "–",
    "mdash": "—",
    "snd|spaced ndash|spnd": " – ",
    "·|dot|middot|•|bull": " · ",
    "dagger": "†",
}
_TEMPLATES: dict[str, Callable[[Arguments], str]] = {
    **{n: partial(_fixed, text) for names, text in _FIXED_TEXTS.items() for n in names.split("|")},
    **{prefix.lower(): partial(_ship, prefix) for prefix in ("USS", "HMS", "HMAS", "SS", "MV")},
    **_named("flag|flagu|flagcountry|flag country|flaglist|flagioc|flagiocteam|flagioc2", _flag),
    **_named("flagicon|flag icon|flagdeco", _flag_icon),
    **_named("fb|fb-rt", partial(_national_team, "national football")),
    **_named("fbw|fbw-rt", partial(_national_team, "women's national football")),
    **_named("ru|ru-rt", partial(_national_team, "national rugby union")),
    **_named("cr|cr-rt", partial(_national_team, "national cricket")),
    **_named(
        "flagathlete|flagiocathlete|flagiocmedalist|flagioc2athlete|flagioc2medalist",
        lambda a: f"{a[1]} ({a[2]})",
    ),
    # Football squads are tables that templates make, a row each.
    **_named("fs start|football squad start", _squad("No.", "Pos.", "Nation", "Player")),
    **_named("fs player|football squad player", _club_player),
    **_named(
        "nat fs start|nat fs g start",
        _squad("No.", "Pos.", "Player", "Date of birth", "Caps", "Goals", "Club"),
    ),
    **_named("nat fs player|nat fs g player", _national_player),
    **_named("birth date and age2", lambda a: _date(Arguments(a.positional()[3:], a.language))),
    **_named("sortname|sort name", _sort_name),
    **_named("sort", lambda a: a[2] or link(a[1])),
    **_named("dts|date table sorting|start date|end date|start date and age|film date", _date),
    **_named("birth date|birth date and age|bda|death date|death date and age|dob", _date),
    **_named("convert|cvt", _convert),
    **_named("nts|number table sorting", lambda a: a["prefix"] + _grouped(a[1])),
    **_named("val", lambda a: f"{a[1]}{a['e'] and 'e'}{a['e']} {a['u'] or a['ul']}"),
    **_named("bartable", lambda a: a[1] + a[2]),
    **_named("coord", _coordinates),
    **_named("frac|sfrac|fraction", _fraction),
    **_named("ill|interlanguage link", lambda a: link(a[1], a["lt"])),
    **_named("nbsp|spaces|br|break|-|clear", lambda a: " "),
    **_named("circa|c.", lambda a: f"c. {a[1]}"),
    **_named(
        "small|smaller|big|larger|nowrap|nobr|nobold|noitalic|center|centre|left|right|sup|sub"
        "|abbr|tooltip|nihongo|ipa|code|mono|math|mvar|keypress|key press|sc|smallcaps|url|date"
        "|nowraplinks|plainlist|plain list|flatlist|longitem|sigfig|em|strong",
        lambda a: a[1] or a["text"],
    ),
    **_named(
        "lang|transl|transliteration|color|colour|font color|resize|align|native name|script",
        lambda a: "".join(a.positional()[-1:]),
    ),
    **_named(
        "hlist|ubl|unbulleted list|ubil|bulleted list|collapsible list",
        lambda a: ", ".join(a.positional()),
    ),
}
_UNSEEN = re.compile(
    r"cite .*|citation.*|efn.*|sfn.*|harv.*|ref.*|note.*|rp?|cn|fact|#tag:ref|dead link|anchor"
    r"|fs mid|football squad mid|nat fs break"
    r"|hs|ntsh|hidden sort key|0|increase|decrease|steady|infobox.*|main|see also|further"
)
