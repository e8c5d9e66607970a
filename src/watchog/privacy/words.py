"""The words of a header or a table's name, as evidence of whom it is about."""

from functools import cache, lru_cache

from watchog.cells import Patterns, encoded
from watchog.headers import header_words

# The labelled tables use few of the words for each topic, so what is learned of one is shared.
# A stem counts anywhere, also in `CUSTOMERNO`; one that ends in a full stop only as a whole word.
_TOPICS = {
    "person": """
        person people employee emp. staff worker personnel patient member student pupil teacher
        instructor professor faculty applicant candidate user guest passenger driver resident
        citizen voter donor volunteer subscriber participant attendee player athlete doctor
        physician nurse child parent. spouse dependent guardian beneficiar holder borrower insured
        individual profile contact lead. visitor offender inmate author. actor. rider traveler
        mitarbeiter benutzer mitglied schüler bewerber mieter employé salarié utilisateur membre
        empleado usuario paciente alumno funcionario utente dipendent medewerker gebruiker
        员工 用户 患者 会员 学生 社員 従業員 会員
        """,
    "patient": "patient paciente paziente mrn. encounter admission 患者",
    "goods": "price sku. stock catalog formulary preis prix precio",
    "customer": "cust client buyer tenant owner payer payee recipient kunde klant 客户 顧客",
    "delivery": "ship bill deliver home. mailing residen liefer rechnung",
    "firm": """
        company companies business vendor supplier manufacturer organi org. corp. store. shop.
        branch office. warehouse depot plant. factory facility facilities site. station airport
        hotel restaurant school hospital bank. agency carrier shipper publisher merchant dealer
        territor firma lieferant filiale lager standort fournisseur magasin empresa proveedor
        tienda fornecedor 公司 仓库 会社 店舗
        """,
    "thing": """
        product item. part. article catalog inventor stock material asset server host. cluster
        instance network subnet interface node. sensor machine package film movie artikel produkt
        """,
    "list": "type. categor lookup ref. code. status country countries city cities region currenc",
    "author": "by. creator assignee assigned approver reviewer requester reporter manager operator",
    "contact": "email mail. phone mobile fax. tel. telefon correo courriel 电话 邮箱 電話",
    "location": "addr street zip postal postcode town. adress anschrift stra(ss|ß)e plz. 地址 住所",
    "online": "username login logon nickname handle. twitter linkedin facebook cookie",
    "birth": "birth dob. born. age. geburt naissance nacimiento nasci geboorte 出生 生年",
    "government_id": """
        ssn socialsec nationalid passport licen[cs]e taxid taxpayer tin. nino. sin. pan. aadha cpf
        dni. nif. bsn. pesel visa. ausweis steuerid sozialvers 身份证
        """,
    "financial": """
        salar wage income payroll payrate hourly bonus commission compensation earning pension
        creditscore creditlimit creditcard cardn cvv cvc iban bankacc gehalt lohn salaire sueldo
        """,
    "credential": "passw pwd secret token apikey salt. pin. otp. securityanswer kennwort senha",
    "health": """
        diagnos medic drug allerg blood bmi. disab pregnan smok symptom disease vaccin immuni
        treatment therap prescri clinic surg icd heart glucose cholest sick health krank
        """,
    "demographic": """
        gender sex race. ethnic religio marital married nationality citizenship veteran education
        politic children geschlecht familienstand konfession 性别 性別
        """,
    "employment": """
        hire terminat job. occupation position employer department tenure vacation leave.
        performance appraisal badge eintritt beruf abteilung
        """,
    "likeness": "photo picture avatar fingerprint biometric signature resume. cv. foto",
    "note": "note. comment remark message feedback review bio. complaint bemerkung notiz",
}
_LONGEST = 100


@lru_cache(maxsize=1 << 14)
def words_of(name: str) -> list[str]:
    """Its words, and then the topics that they touch, each after a `#`."""
    words = [x.lower().strip("0123456789") for x in header_words(name[-_LONGEST:])]
    words = [x.removesuffix("s") if len(x) > 3 and x[-2] != "s" else x for x in words if x]
    return [*words, *_topics().matching(encoded(f" {' '.join(words)} {''.join(words)} "))]


@cache
def _topics() -> Patterns[str]:
    return Patterns(
        (f"#{topic}", "|".join(f" {x[:-1]} " if x[-1] == "." else x for x in stems.split()))
        for topic, stems in _TOPICS.items()
    )
