"""What personal values look like, wherever in a cell they stand. The patterns are RE2's."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from ipaddress import ip_address

# The base-10 log-odds that a text which fits a pattern is the real thing, before any check.
UNMISTAKABLE, DISTINCTIVE, PLAIN, BARE = 3.0, 1.5, 0.5, -2.5
PASSWORD_NAMES = "password|passwd|passwort|pwd|passphrase"


@dataclass(frozen=True, eq=False)
class Detector:
    what: str
    """How a reason ends that begins `12 of 1,000 rows hold`."""
    category: str
    pattern: str
    odds: float | None = UNMISTAKABLE
    """None for a pattern that counts only where it is named."""
    names: str = ""
    """The words that name the value, in the header or just before it."""
    check: Callable[[str], bool] | None = None
    chance: float | None = None
    """The most that other things pass the check by chance. None if passing proves nothing."""
    stands_alone: bool = True
    """Whether a match inside a longer word or number is something else."""
    is_conclusive: bool = True
    """Whether it can be enough for a verdict of `yes`."""
    type: str | None = None
    """The type of a column of such values."""


def _is_valid(module: str, text: str) -> bool:
    return bool(import_module(f"stdnum.{module}").is_valid(text))


_ISSUER = re.compile(
    r"(4|5[1-5]|2[2-7]|6[0245]|35)\d{14,15}|3[47]\d{13}|3[068]\d{12}|4\d{12}|[46]\d{18}"
)


def _is_card(text: str) -> bool:
    digits = re.sub(r"\D", "", text)
    return bool(_ISSUER.fullmatch(digits)) and _is_valid("luhn", digits)


def _is_iban(text: str) -> bool:
    """The pattern cannot tell a last group from a short word that follows."""
    from stdnum import iban

    return any(iban.is_valid(text.rsplit(" ", n)[0], check_country=False) for n in range(3))


def _is_international(text: str) -> bool:
    import phonenumbers

    if re.fullmatch(r"\+\d{2,}\.\d+|\+\d\.\d{1,9}", text):
        return False
    # The pattern may have run on into a number that follows.
    starts = (text.rsplit(" ", n)[0] for n in range(3))
    return any(phonenumbers.is_possible_number_string(start, "ZZ") for start in starts)


def _is_national(text: str) -> bool:
    import phonenumbers

    countries = ("GB", "FR", "DE", "NL", "IT", "CH", "AU", "IN", "JP", "ZA")
    return sum(map(str.isdigit, text)) >= 10 and any(
        phonenumbers.is_possible_number_string(text, country)
        and phonenumbers.is_valid_number(phonenumbers.parse(text, country))
        for country in countries
    )


def _is_public_address(text: str) -> bool:
    try:
        return ip_address(text).is_global
    except ValueError:
        return False


_NO_MAILBOX = re.compile(
    r"//|(git|no-?reply|do-?not-?reply|mailer-daemon|[^.@]{22,})@|.*(@\dx\.|\.gserviceaccount\.com$)"
    r"|.*\.(png|jpe?g|gif|svg|webp|js|css|service)$",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(
    r"(.*[:=>]\W*)?(null|none|true|false|undefined|string|redacted|x{3,})\W*$|.*(\*\*|\$\{|\{\{)",
    re.IGNORECASE,
)


def _is_filled_in(text: str) -> bool:
    return not _NO_VALUE.match(text[:200])


def _field(what: str, category: str, keys: str, value: str = r"[\w+]") -> Detector:
    """A field of JSON, XML, a query string or a log line, whose key says what it holds."""
    key = keys.replace(" ", "[ _-]?")
    pattern = rf"""(?i:(?:{key})(?:\\?["']? ?[:=] ?\\?["']?|>){value}[^\s\x00"'&<,;]*)"""
    return Detector(what, category, pattern, check=_is_filled_in, stands_alone=False)


_CARD = Detector(
    "a payment card's number",
    "financial",
    r"\d{15,16}",
    PLAIN,
    r"(?:credit |debit )?card|cc|ccn|pan|visa|mastercard|amex|kreditkarte|carte|tarjeta",
    _is_card,
    chance=0.1,
    type="card_number",
)
_PHONE = Detector(
    "a phone number",
    "contact",
    r"\+[1-9]\d{0,2}(?:[ .-]?\(\d{1,4}\))?(?:[ ./-]?\d){6,13}",
    check=_is_international,
    type="phone_number",
)
_PHONE_NAMES = (
    r"(?:tele|cell|home|work|mobile)? phone|tel|telefon[eo]?|mobile?|cell|call(?:ed)?|fax"
    r"|whatsapp|handy|msisdn"
)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d\b|1\d{9}(\d{3})?$")
_SECRET = r"""[^\s\x00"'&<>,;{}\[\]\\]{4}"""
_TOKENS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-|shpat_|whsec_|dop_v1_)[\w-]{20,}",
    r"(?:[sr]k_(?:live|test)_|xox[abeprs]-|AIza|ya29\.)[\w-]{16,}",
    r"sk-(?:proj-|ant-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|SG\.[\w-]{16,}\.[\w-]{16,}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{2,}\.[\w-]*",
    r"(?:Bearer|Authorization: Basic) [\w.+/~=-]{20,}",
    r"BEGIN [A-Z ]{0,20}PRIVATE KEY",
)
_HASHES = (
    r"\$2[abxy]?\$\d\d\$[./A-Za-z0-9]{20,}",
    r"\$(?:[1567y]|apr1|argon2(?:id?|d)|scrypt|pbkdf2[\w-]{0,8})\$[\w$./+=,-]{20,}",
    r"\$[PHS]\$[./A-Za-z0-9]{30,}",
    r"(?:pbkdf2|scrypt|argon2)[\w:]{0,20}\$[\w$./+=,-]{20,}",
    r"\{(?:S?SHA\d{0,3}|S?MD5|CRYPT)\}[\w./+=]{13,}",
)

# For each stdnum module: the number's name, the words for it, and its patterns with their odds.
_NATIONAL_IDS: dict[str, tuple[str, str, dict[str, float | None]]] = {
    "ar.cuit": ("an Argentine CUIL", "cuil|cuit", {r"2[0347]-\d{8}-\d": DISTINCTIVE}),
    "au.tfn": (
        "an Australian tax file number",
        "tfn|tax file",
        {r"\d{3} \d{3} \d{3}": PLAIN, r"\d{9}": BARE},
    ),
    "be.nn": (
        "a Belgian national number",
        "rijksregisternummer|niss|insz",
        {r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d": DISTINCTIVE, r"\d{11}": BARE},
    ),
    "br.cpf": (
        "a Brazilian CPF",
        "cpf",
        {r"\d{3}\.\d{3}\.\d{3}-\d\d": UNMISTAKABLE, r"\d{11}": BARE},
    ),
    "ca.sin": (
        "a Canadian social insurance number",
        "sin|social insurance",
        {r"\d{3} \d{3} \d{3}": PLAIN, r"\d{3}-\d{3}-\d{3}": PLAIN, r"\d{9}": BARE},
    ),
    "ch.ssn": (
        "a Swiss social security number",
        "ahv|avs",
        {r"756\.\d{4}\.\d{4}\.\d\d": UNMISTAKABLE, r"756\d{10}": BARE},
    ),
    "cl.rut": ("a Chilean RUT", "rut", {r"\d\d?\.\d{3}\.\d{3}-[\dkK]": DISTINCTIVE}),
    "cn.ric": (
        "a Chinese resident identity number",
        "id card|身份证",
        {r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]": DISTINCTIVE},
    ),
    "de.idnr": (
        "a German tax id",
        "steuer id|idnr|identifikationsnummer",
        {r"\d\d \d{3} \d{3} \d{3}": PLAIN, r"\d{11}": BARE},
    ),
    "dk.cpr": ("a Danish CPR number", "cpr", {r"[0-3]\d[01]\d{3}-?\d{4}": None}),
    "es.dni": ("a Spanish DNI", "dni|nif", {r"\d{8}-?[A-Z]": PLAIN}),
    "es.nie": ("a Spanish NIE", "nie", {r"[XYZ]-?\d{7}-?[A-Z]": DISTINCTIVE}),
    "fi.hetu": (
        "a Finnish personal identity code",
        "hetu|henkilötunnus",
        {r"[0-3]\d[01]\d{3}[-+A]\d{3}[\dA-Y]": PLAIN},
    ),
    "fr.nir": (
        "a French social security number",
        "nir|insee|sécu(?:rité sociale)?",
        {r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d": UNMISTAKABLE, r"[12]\d{14}": BARE},
    ),
    # Every ISBN of ten digits passes this check, so those count only where they are named.
    "gb.nhs": ("an NHS number", "nhs", {r"\d{3} \d{3} \d{4}": PLAIN, r"\d{10}": None}),
    "ie.pps": ("an Irish PPS number", "ppsn?", {r"\d{7}[A-W][AHW]?": BARE}),
    "in_.aadhaar": (
        "an Aadhaar number",
        "aadhaa?r|uidai",
        {r"\d{4}[ -]\d{4}[ -]\d{4}": PLAIN, r"\d{12}": BARE},
    ),
    "in_.pan": ("an Indian PAN", "pan", {r"[A-Z]{3}P[A-Z]\d{4}[A-Z]": UNMISTAKABLE}),
    "it.codicefiscale": (
        "an Italian fiscal code",
        "codice fiscale",
        {r"[A-Z]{6}\d\d[A-T]\d\d[A-Z]\d{3}[A-Z]": UNMISTAKABLE},
    ),
    "jp.in_": ("a Japanese individual number", "my number|個人番号", {r"\d{12}": BARE}),
    "kr.rrn": (
        "a Korean resident registration number",
        "rrn|주민등록번호",
        {r"\d\d[01]\d[0-3]\d-[1-8]\d{6}": DISTINCTIVE},
    ),
    "mx.curp": ("a Mexican CURP", "curp", {r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d": UNMISTAKABLE}),
    "nl.bsn": ("a Dutch citizen service number", "bsn|burgerservicenummer", {r"\d{9}": BARE}),
    "no.fodselsnummer": (
        "a Norwegian birth number",
        "f[oø]dselsnummer|fnr",
        {r"\d{6} \d{5}": PLAIN, r"\d{11}": BARE},
    ),
    "pl.pesel": ("a Polish PESEL", "pesel", {r"\d{11}": BARE}),
    "se.personnummer": (
        "a Swedish personal number",
        "personnummer",
        {r"(?:19|20)?\d\d[01]\d[0-3]\d-\d{4}": PLAIN, r"(?:19|20)\d{10}": BARE},
    ),
    "tr.tckimlik": ("a Turkish identity number", "tckn|kimlik", {r"\d{11}": BARE}),
    "us.ssn": (
        "a US social security number",
        "ssn|social security",
        {r"\d{3}-\d\d-\d{4}": UNMISTAKABLE, r"\d{3} ?\d\d ?\d{4}": None},
    ),
    "za.idnr": ("a South African id number", "sa id", {r"\d\d[01]\d[0-3]\d{5}[01]\d\d": BARE}),
}
_WITHOUT_CHECK_DIGIT = ("dk.cpr", "in_.pan", "us.ssn")
_ID = Detector("", "government_id", "", None, type="national_id")

DETECTORS = [
    Detector(
        "an e-mail address",
        "contact",
        r"(?://[^\s\x00/@?=]*|(?:[\w.%+-]|[^\x00-\x7f])+)@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}",
        check=lambda text: not _NO_MAILBOX.match(text[:300]),
        stands_alone=False,
        type="email",
    ),
    _PHONE,
    replace(_PHONE, pattern=r"(?:1 ?)?\([2-9]\d\d\) ?\d{3}[ .-]\d{4}", check=None),
    *(
        replace(_PHONE, pattern=pattern, odds=DISTINCTIVE, names=_PHONE_NAMES, check=check)
        for pattern, check in {
            r"(?:1[.-])?\d{3}[.-]\d{3}[.-]\d{4}": lambda text: text[-12] > "1",
            r"\(?0[1-9]\d{0,3}\)?[ /-]\d{3,8}(?:[ -]\d{3,4})?": _is_national,
            r"0[1-9](?:[ .]\d\d){4}": _is_national,
        }.items()
    ),
    replace(
        _PHONE,
        pattern=r"\d(?:[ -]?\d){8,12}",
        odds=None,
        names=_PHONE_NAMES,
        check=lambda text: not _MOMENT.match(text),
    ),
    _CARD,
    replace(_CARD, pattern=r"\d{4}(?:[ .-]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}", odds=DISTINCTIVE),
    replace(_CARD, pattern=r"[3-6](?:\d{12,13}|\d{18})", odds=BARE),
    Detector(
        "an IBAN",
        "financial",
        r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?",
        PLAIN,
        check=_is_iban,
        chance=0.001,
        type="iban",
    ),
    *(
        replace(
            _ID,
            what=what,
            pattern=pattern,
            odds=odds,
            names=f"{names}|national id",
            check=partial(_is_valid, module),
            chance=None if module in _WITHOUT_CHECK_DIGIT else 0.1,
        )
        for module, (what, names, patterns) in _NATIONAL_IDS.items()
        for pattern, odds in patterns.items()
    ),
    replace(
        _ID,
        what="a British National Insurance number",
        pattern=r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?: ?\d\d){3} ?[A-D]",
        odds=DISTINCTIVE,
        names="nino?|ni|national insurance",
    ),
    replace(
        _ID,
        what="the number of a passport or a driving licence",
        pattern=r"[A-Z]{0,5}\d[A-Z\d]{5,11}",
        names=r"passport|reisepass|pasaporte|passeport|driv(?:er'?s?|ing) licen[cs]e",
    ),
    Detector(
        "a password's hash",
        "credential",
        "|".join(_HASHES),
        stands_alone=False,
        type="password_hash",
    ),
    Detector(
        "a token or secret key",
        "credential",
        rf"\b(?:{'|'.join(_TOKENS)})",
        stands_alone=False,
        type="api_key",
    ),
    Detector(
        "a URL with a password",
        "credential",
        r"://[^\s\x00:/@\"]*:[^\s\x00/@\"]+@",
        stands_alone=False,
        check=lambda text: _is_filled_in(text.rpartition(":")[2]),
    ),
    _field("a password", "credential", PASSWORD_NAMES, _SECRET),
    _field(
        "a token or secret key",
        "credential",
        "(?:api|secret|private|access|account) key|(?:access|auth|refresh|api) token|client secret",
        _SECRET * 2,
    ),
    _field("a card's security code", "financial", "cvv2?|cvc2?", r"\d{3}"),
    _field("a person's pay", "financial", "salary", r"\$?\d"),
    _field("a person's name", "name", "(?:first|last|given|family|sur) name|vorname|nachname"),
    _field("a diagnosis", "health", "diagnosis|allergies"),
    Detector(
        "a date of birth",
        "birth",
        r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}",
        odds=None,
        names="dob|date of birth|birth (?:date|day)|born|geburtsdatum",
        type="birth_date",
    ),
    *(
        replace(detector, is_conclusive=False)
        for detector in (
            _field("a street address", "location", r"street(?: address)?|address line 1"),
            Detector(
                "a name with a title",
                "name",
                r"(?:Mrs?|Ms|Miss|Dr|Herr|Frau|Mme|Sra?)\.? [A-Z][a-z]+",
                type="person_name",
            ),
            Detector(
                "a public IP address",
                "online",
                r"\d{1,3}(?:\.\d{1,3}){3}",
                odds=None,
                names="ip|login from",
                check=_is_public_address,
                type="ip_address",
            ),
        )
    ),
]
