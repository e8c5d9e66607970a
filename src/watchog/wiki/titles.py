"""Wikipedia titles, which name entities in tables and graphs alike."""

import re
from urllib.parse import quote, unquote

import pycountry

ARTICLE_URL = "https://en.wikipedia.org/wiki/"
_OTHER_PREFIX = re.compile(
    r"(?i:(file|image|media|category|template|wikipedia|wp|help|portal|special|user|draft|module"
    r"|wikt|wiktionary|commons|wikisource|wikidata|[sdqmw]|de|es|fr|it|ja|nl|pl|pt|ru|sv|zh)"
    r"( talk)?|talk):(?! )"
)


def normal_title(text: str) -> str:
    """The title as MediaWiki stores it: single spaces, a capital first, 255 long at most."""
    title = " ".join(text[:255].replace("_", " ").split())
    return title[:1].upper() + title[1:]


def title_in_url(last_part: str) -> str:
    return normal_title(unquote(last_part))


def article_url(title: str) -> str:
    return ARTICLE_URL + quote(title.replace(" ", "_"), safe="/:,()'!*", errors="replace")


def is_article(title: str) -> bool:
    """Whether a link leads to an article, and not to a file, a category or another wiki."""
    return not _OTHER_PREFIX.match(title)


# Olympic and FIFA codes that ISO 3166 lacks, and Wikipedia's title where ISO's name differs.
_CODES = """
ALG Algeria, ANG Angola, BAH The Bahamas, BAN Bangladesh, BAR Barbados, BER Bermuda,
BOT Botswana, BUL Bulgaria, CHI Chile, COD Democratic Republic of the Congo, CIV Ivory Coast,
COG Republic of the Congo, CPV Cape Verde, CRC Costa Rica, CRO Croatia, CSK Czechoslovakia,
CZE Czech Republic, DDR East Germany, DEN Denmark, ENG England, ESA El Salvador,
EU European Union, FIJ Fiji, FRG West Germany, GDR East Germany, GEO Georgia (country),
GER Germany, GRE Greece, GUA Guatemala, HAI Haiti, HON Honduras, INA Indonesia, IRI Iran,
IRL Republic of Ireland, KOS Kosovo, KSA Saudi Arabia, KUW Kuwait, LAT Latvia, MAS Malaysia,
MGL Mongolia, MON Monaco, NED Netherlands, NEP Nepal, NGR Nigeria, NIR Northern Ireland,
PAR Paraguay, PHI Philippines, POR Portugal, PUR Puerto Rico, ROM Romania, RSA South Africa,
RUS Russia, SAM Samoa, SCG Serbia and Montenegro, SCO Scotland, SIN Singapore, SLO Slovenia,
SRI Sri Lanka, SUI Switzerland, TAN Tanzania, TCH Czechoslovakia, TPE Chinese Taipei,
TRI Trinidad and Tobago, TUR Turkey, UAE United Arab Emirates, UK United Kingdom,
URS Soviet Union, URU Uruguay, US United States, USSR Soviet Union, VIE Vietnam, WAL Wales,
YUG Yugoslavia, ZAM Zambia, ZIM Zimbabwe
"""
_WIKIPEDIA_NAMES = dict(entry.strip().split(" ", 1) for entry in _CODES.split(","))


def country_names() -> set[str]:
    codes = {country.alpha_3 for country in pycountry.countries} | set(_WIKIPEDIA_NAMES)
    return set(filter(None, map(country_of, codes)))


def country_of(code: str) -> str | None:
    if code in _WIKIPEDIA_NAMES:
        return _WIKIPEDIA_NAMES[code]
    country = pycountry.countries.get(alpha_3=code) if code.isupper() else None
    return None if country is None else str(getattr(country, "common_name", country.name))
