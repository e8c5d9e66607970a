"""Watchog beside Presidio and csv-detective: python -m benchmarks.other_tools --data DIR

Needs `pip install csv-detective presidio-structured`, and spaCy's `en_core_web_lg`.
Each tool is scored on the types that it shares with the company labels, at its own coarseness.
"""

import csv
import logging
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from random import Random

import csv_detective
import cyclopts
import pandas
import tldextract
from presidio_structured import PandasAnalysisBuilder

import watchog
from benchmarks.results import markdown
from recipe.company import Split, company_tables
from recipe.vocabulary import with_descendants
from watchog.training.evaluation import f1

# Each entry: the tool's labels, and the types that count as the same, with their narrower ones.
SHARED = {
    "Presidio": {
        "PERSON": "person_name given_name family_name middle_name",
        "LOCATION": "city state county country street_address",
        "DATE_TIME": "date time year month weekday quarter",
        "EMAIL_ADDRESS": "email",
        "PHONE_NUMBER": "phone_number",
        "URL": "url",
    },
    "csv-detective": {
        "date datetime_aware datetime_naive datetime_rfc822": "date",
        "year": "year",
        "bool": "boolean",
        "uuid": "uuid",
        "email": "email",
        "url": "url",
        "latitude_wgs latitude_wgs_fr_metropole": "latitude",
        "longitude_wgs longitude_wgs_fr_metropole": "longitude",
        "latlon_wgs lonlat_wgs": "coordinates",
    },
}
Answers = list[str | None]


def main(*, data: Path, split: Split = "test", n_tables: int = 100) -> None:
    """The tables are drawn at random, as the other tools would take long over all of them."""
    logging.disable(logging.WARNING)
    # Presidio's email check would otherwise download a list of domains.
    tldextract.tldextract.TLD_EXTRACTOR.suffix_list_urls = ()
    tables = Random(0).sample(company_tables(data, split), n_tables)
    truth = [t.types.get(i, [None])[0] for t in tables for i in range(len(t.columns))]
    annotator, presidio = watchog.Annotator.load(), PandasAnalysisBuilder()

    def ask_presidio(path: Path) -> Answers:
        frame = pandas.read_csv(path, dtype=str, keep_default_na=False, skip_blank_lines=False)
        return list(map(presidio.generate_analysis(frame).entity_mapping.get, frame))

    def ask_detective(path: Path) -> Answers:
        found = csv_detective.routine(str(path), save_results=False, sep=",", encoding="utf-8")
        return [column["format"] for column in found["columns"].values()]

    def ask_watchog(path: Path) -> Answers:
        options = watchog.ReadOptions(delimiter=",", encoding="utf-8")
        return [column.type for column in annotator.annotate(path, options=options).columns]

    ours, our_rate, _ = run(ask_watchog, tables)
    rows = []
    for name, ask in {"Presidio": ask_presidio, "csv-detective": ask_detective}.items():
        theirs, rate, n_failed = run(ask, tables)
        their_groups = {x: key for key in SHARED[name] for x in key.split()}
        our_groups = {
            x: key for key, types in SHARED[name].items() for x in with_descendants(types.split())
        }
        scores = [
            micro_f1(truth, our_groups, answers, groups)
            for answers, groups in ((theirs, their_groups), (ours, our_groups))
        ]
        rows.append([name, *(f"{x:.1f}" for x in (*scores, rate, our_rate)), n_failed])
    headers = ["", "Its micro F1", "Watchog's", "Its files/s", "Watchog's", "Files it failed on"]
    print(f"{sum(map(bool, truth)):,} labelled columns")
    print(markdown(headers, rows))


def run(ask: Callable[[Path], Answers], tables: list[watchog.Table]) -> tuple[Answers, float, int]:
    """Each column's answer, the files a second, and the files with no answer for each column."""
    answers: Answers = []
    seconds, n_failed = 0.0, 0
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.csv")
        for table in tables:
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([table.headers, *zip_longest(*table.columns)])
            started = time.perf_counter()
            try:
                found = ask(path)
            except Exception:
                found = []
            seconds += time.perf_counter() - started
            n_failed += len(found) != len(table.columns)
            answers += found if len(found) == len(table.columns) else [None] * len(table.columns)
    return answers, len(tables) / seconds, n_failed


def micro_f1(
    truth: Sequence[str | None],
    true_groups: Mapping[str, str],
    answers: Answers,
    answer_groups: Mapping[str, str],
) -> float:
    pairs = [
        (true_groups.get(label), answer_groups.get(answer or ""))
        for label, answer in zip(truth, answers, strict=True)
        if label is not None
    ]
    n_true, n_named = (sum(map(bool, side)) for side in zip(*pairs, strict=True))
    return 100 * f1(sum(bool(a) and a == b for a, b in pairs), n_named, n_true)


if __name__ == "__main__":
    cyclopts.run(main)
