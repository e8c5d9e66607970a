"""The verdicts on company tables from unseen sources: python -m benchmarks.privacy --data DIR

`--presidio` also runs Presidio's structured analyser on the same columns. That takes a quarter
of an hour unless `--presidio-rows` limits its rows. It needs `pip install presidio-structured`,
and spaCy's `en_core_web_lg`.
"""

import logging
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice, zip_longest
from pathlib import Path
from urllib.parse import quote

import cyclopts
from faker import Faker

from benchmarks.results import keep, markdown
from recipe.company import Split, column_labels, company_tables
from watchog import Annotator, Table

type Verdicts = list[list[str]]

N_ROWS, N_PLANTED, TRIALS_A_KIND = 1000, 10, 19
WRAPPINGS = [
    lambda cell, value: value,
    lambda cell, value: f"{cell} Asked us to use {value} from now on.",
    lambda cell, value: f'{{"ref": 17, "value": "{value}"}}',
    lambda cell, value: f"<entry><value>{value}</value></entry>",
    lambda cell, value: f"/submit?v={quote(value, safe='')}&page=2",
]
NATIONAL_IDS = {
    **dict.fromkeys(["en_US", "en_CA", "it_IT", "pl_PL", "nl_NL", "nl_BE", "sv_SE"], "ssn"),
    **dict.fromkeys(["fi_FI", "no_NO", "fr_FR", "de_CH", "tr_TR", "zh_CN", "ko_KR"], "ssn"),
    "pt_BR": "cpf",
    "es_ES": "nif",
    "es_MX": "curp",
    "es_CL": "rut",
    "en_IN": "aadhaar_id",
}
NOT_PERSONAL_ENTITIES = ("DATE_TIME", "URL", "ORGANIZATION")


def main(
    *,
    data: Path,
    split: Split = "valid",
    presidio: bool = False,
    presidio_rows: int | None = None,
    work: Path = Path("build"),
) -> None:
    labels, annotator = column_labels(), Annotator.load()
    tables = [table for table in company_tables(data, split) if table.id in labels]

    def ask(tables: list[Table], headers: bool = True) -> Verdicts:
        annotations = annotator.annotate_tables(tables, headers=headers)
        return [[column.privacy.verdict for column in each.columns] for each in annotations]

    started = time.process_time()
    answers = {"Watchog": ask(tables)}
    seconds = {"Watchog": time.process_time() - started}
    answers["Watchog, without headers"] = ask(tables, headers=False)
    if presidio:
        entities, seconds["Presidio"] = ask_presidio(tables, presidio_rows)
        for name, left_out in {
            "any entity": (),
            "less dates, URLs and firms": NOT_PERSONAL_ENTITIES,
        }.items():
            answers[f"Presidio, {name}"] = [
                ["no" if x is None or x in left_out else "yes" for x in row] for row in entities
            ]
    scores = {name: score(tables, verdicts) for name, verdicts in answers.items()}
    marks = Counter(x.personal for table in tables for x in labels[table.id].values())
    print(f"{len(tables):,} tables. Labelled columns: {dict(marks)}\n")
    rows = ([name, *(f"{x:.1f}" for x in its.values())] for name, its in scores.items())
    print(markdown(["Percent", *scores["Watchog"]], rows))

    others = {"The same verdict from two disjoint halves of the rows": stability(tables, ask)}
    others |= planted(tables, answers["Watchog"], ask)
    others |= {f"{name}'s seconds of CPU": x for name, x in seconds.items()}
    print(markdown(["What", "Percent, or seconds"], ([k, f"{v:.1f}"] for k, v in others.items())))
    keep(work / "privacy", split, scores | others)


def score(tables: list[Table], verdicts: Verdicts) -> dict[str, float]:
    """Arguable columns count neither way."""
    n = Counter(
        (label.personal, its[index])
        for table, its in zip(tables, verdicts, strict=True)
        for index, label in column_labels()[table.id].items()
    )
    personal, other = (sum(v for (mark, _), v in n.items() if mark == x) for x in ("yes", "no"))
    right = n["yes", "yes"]
    return {
        "Personal: yes or possible": 100 * (right + n["yes", "possible"]) / personal,
        "Personal: yes": 100 * right / personal,
        "Yes: personal": 100 * right / (right + n["no", "yes"] or 1),
        "Other: possible": 100 * n["no", "possible"] / other,
    }


def stability(tables: list[Table], ask: Callable[[list[Table]], Verdicts]) -> float:
    long = [table for table in tables if table.n_rows >= 20]
    even, odd = (
        ask([replace(x, columns=[column[start::2] for column in x.columns]) for x in long])
        for start in (0, 1)
    )
    same = [a == b for pair in zip(even, odd, strict=True) for a, b in zip(*pair, strict=True)]
    return 100 * sum(same) / len(same)


def planted(
    tables: list[Table], verdicts: Verdicts, ask: Callable[[list[Table]], Verdicts]
) -> dict[str, float]:
    """Made-up values in 10 of 1,000 rows of real columns whose verdict was `no`."""
    rng = random.Random(0)
    hosts = [
        (table, index)
        for table, its in zip(tables, verdicts, strict=True)
        for index, verdict in enumerate(its)
        if verdict == "no" and len(its) <= 12
    ]
    found: dict[str, list[bool]] = {}
    for (kind, make), wrap in zip(_makers(rng), cycle(WRAPPINGS), strict=False):
        table, index = rng.choice(hosts)
        columns = [list(islice(cycle(column), N_ROWS)) for column in table.columns]
        for row in rng.sample(range(N_ROWS), N_PLANTED):
            columns[index][row] = wrap(columns[index][row], make())
        [its] = ask([replace(table, columns=columns)])
        for name in ("values", kind):
            found.setdefault(f"Planted {name} found", []).append(its[index] in ("yes", "possible"))
    return {name: 100 * sum(hits) / len(hits) for name, hits in found.items()}


def _makers(rng: random.Random) -> Iterator[tuple[str, Callable[[], str]]]:
    Faker.seed(0)
    fake = Faker()

    def letters(count: int) -> str:
        return fake.password(count, special_chars=False)

    for locale, method in islice(cycle(NATIONAL_IDS.items()), TRIALS_A_KIND):
        local = Faker(locale)
        yield "national ids", getattr(local, method)
        yield "phone numbers", local.phone_number
        yield "e-mail addresses", local.email
        yield "card numbers", fake.credit_card_number
        yield "IBANs", Faker(rng.choice(["de_DE", "en_GB", "fr_FR", "pl_PL"])).iban
        yield "password hashes", lambda: f"$2b$12${letters(53)}"
        yield "tokens", lambda: rng.choice(["ghp_", "sk_live_", "xoxb-"]) + letters(36)
        yield "URLs with a password", lambda: f"postgresql://app:{letters(12)}@db.example/shop"


def ask_presidio(tables: list[Table], n_rows: int | None) -> tuple[list[list[str | None]], float]:
    """Each labelled column's entity, and the seconds of CPU that this took."""
    import pandas
    import tldextract
    from presidio_structured import PandasAnalysisBuilder

    logging.disable(logging.WARNING)
    # Presidio's e-mail check would otherwise download a list of domains.
    tldextract.tldextract.TLD_EXTRACTOR.suffix_list_urls = ()
    builder, entities, started = PandasAnalysisBuilder(), [], time.process_time()
    for table in tables:
        labelled = list(column_labels()[table.id])
        # It goes by header, which must be unique, and also reads the header as context.
        names = [f"{header} {index}" for index, header in enumerate(table.headers)]
        rows = zip_longest(*(table.columns[index] for index in labelled), fillvalue="")
        frame = pandas.DataFrame(rows, columns=[names[index] for index in labelled], dtype=object)
        found = builder.generate_analysis(frame[:n_rows]).entity_mapping if len(frame) else {}
        entities.append(list(map(found.get, names)))
    return entities, time.process_time() - started


if __name__ == "__main__":
    cyclopts.run(main)
