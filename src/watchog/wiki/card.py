"""A corpus's statistics (Table 1 of the paper) and its data card."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template

from watchog.output import replacing
from watchog.report.plain import for_spreadsheet
from watchog.table import Table
from watchog.wiki.options import LabelOptions
from watchog.wiki.rules import DATA
from watchog.wiki.streams import read_whole
from watchog.wiki.verdicts import Verdicts, estimate_accuracy, statistics_rows


def write_card(
    folder: Path,
    splits: dict[str, Path],
    sources: dict[str, list[Path]],
    options: LabelOptions,
    verdicts: Verdicts,
    n_problems: int,
) -> None:
    counts = {split: Counter[str]() for split in splits}

    def counted() -> Iterator[Table]:
        for split, path in splits.items():
            for table in read_whole(path, None):
                counts[split].update(
                    tables=1,
                    related=bool(table.relations),
                    annotations=len(table.relations),
                    unrelated=len(table.unrelated),
                )
                yield table

    statistics = statistics_rows(estimate_accuracy(counted(), verdicts))
    sizes = [["Split", "Tables", "With a relation", "Annotations", "Unrelated pairs"]] + [
        [split, *(f"{count[name]:,}" for name in ("tables", "related", "annotations", "unrelated"))]
        for split, count in counts.items()
    ]
    inputs = [[role, path.name] for role, paths in sources.items() for path in paths]
    card = Template((DATA / "card.md").read_text(encoding="utf-8")).substitute(
        sizes=_markdown(sizes),
        statistics=_markdown(statistics),
        sources=_markdown([["Input", "File"], *inputs]),
        filter=options.filter,
        threshold=options.threshold,
        verdicts=f"{len(verdicts):,}",
        problems=f"{n_problems:,}",
    )
    lines = ["\t".join(map(for_spreadsheet, row)) + "\n" for row in statistics]
    for name, text in ("statistics.tsv", "".join(lines)), ("README.md", card):
        with replacing(folder / name, overwrite=True) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")


def _markdown(rows: list[list[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        plain = ("".join(f"\\{c}" if c in "\\|<[`*" else c for c in cell) for cell in cells)
        return "| " + " | ".join(plain) + " |"

    return "\n".join(map(line, [rows[0], ["---"] * len(rows[0]), *rows[1:]]))
