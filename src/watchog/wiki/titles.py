"""Wikipedia's titles, which name entities in tables and graphs alike, and its editions."""

import gettext
import re
from dataclasses import dataclass
from functools import cache
from typing import Self
from urllib.parse import quote, unquote

import pycountry

# Every edition knows these English names besides its own.
_FILES_AND_CATEGORIES = ("category", "file", "image")
_OTHER_PREFIX = re.compile(
    r"(?i:(file|image|media|category|template|wikipedia|wp|help|portal|special|user|draft|module"
    r"|wikt|wiktionary|commons|wikisource|wikidata|[sdqmw])( talk)?|talk):(?! )"
)
# A dump does not list the aliases of its namespaces, such as "Bild" for "Datei".
_FILE = re.compile(r"[^:]+:.*\.(?:jpe?g|png|svg|gif|tiff?|webp|og[agv]|webm|pdf)", re.IGNORECASE)
_SITE_NAME = re.compile(r"(?:[a-z]{2,3}(?:_[a-z]+)*|simple)wiki")


@dataclass(frozen=True)
class Site:
    """An edition of Wikipedia."""

    name: str = "enwiki"
    """As in the names of its dumps, and in Wikidata's sitelinks."""
    namespaces: tuple[str, ...] = ()
    """In lower case."""
    files_and_categories: tuple[str, ...] = ()
    """The namespaces whose links show no text."""

    @classmethod
    def named(cls, name: str, *namespaces: tuple[str, ...]) -> Self:
        """Any wiki that is no edition of Wikipedia is taken to be in English."""
        return cls(name if _SITE_NAME.fullmatch(name) else "enwiki", *namespaces)

    @classmethod
    def of_table(cls, table_id: str) -> Self:
        return cls.named(table_id.partition(":")[0] if ":" in table_id else "")

    def table_id(self, title: str, number: int) -> str:
        """No title starts in lower case, so `dewiki:Berlin_0` cannot be an English page's."""
        prefix = "" if self.name == "enwiki" else f"{self.name}:"
        return f"{prefix}{title.replace(' ', '_')}_{number}"

    @property
    def language(self) -> str:
        return self.name.removesuffix("wiki").replace("_", "-")

    @property
    def is_english(self) -> bool:
        return self.language in ("en", "simple")

    def article_url(self, title: str) -> str:
        path = quote(title.replace(" ", "_"), safe="/:,()'!*", errors="replace")
        return f"https://{self.language}.wikipedia.org/wiki/{path}"

    def is_article(self, title: str) -> bool:
        """Whether a link leads to an article, and not to a file, a category or another wiki."""
        if ":" not in title:
            return True
        prefix, _, rest = title.lower().partition(":")
        if len(prefix) == 2 and rest[:1] != " " and pycountry.languages.get(alpha_2=prefix):
            return False
        return not (
            prefix.strip() in self.namespaces
            or _OTHER_PREFIX.match(title)
            or _FILE.fullmatch(title)
        )

    def shows_no_text(self, target: str) -> bool:
        prefix, colon, _ = target.lower().partition(":")
        names = _FILES_AND_CATEGORIES + self.files_and_categories
        return bool(colon) and (prefix.strip() in names or bool(_FILE.fullmatch(target)))


def normal_title(text: str) -> str:
    """The title as MediaWiki stores it: single spaces, a capital first, 255 long at most."""
    title = " ".join(text[:255].replace("_", " ").split())
    return title[:1].upper() + title[1:]


def title_in_url(last_part: str) -> str:
    return normal_title(unquote(last_part))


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


def country_names(language: str) -> set[str]:
    codes = {country.alpha_3 for country in pycountry.countries} | set(_WIKIPEDIA_NAMES)
    return {name for code in codes if (name := country_of(code, language))}


def country_of(code: str, language: str) -> str | None:
    name = _WIKIPEDIA_NAMES.get(code)
    if not name and code.isupper() and (country := pycountry.countries.get(alpha_3=code)):
        name = getattr(country, "common_name", country.name)
    return name and _country_translations(language).gettext(name)


@cache
def _country_translations(language: str) -> gettext.NullTranslations:
    return gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [language], fallback=True)
