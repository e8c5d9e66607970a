"""Results kept on disk, so that a killed benchmark goes on where it stopped, and their tables."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from watchog.output import replacing

Result = dict[str, Any]


def remembered(folder: Path, name: str, measure: Callable[[], Result]) -> Result:
    if not _path(folder, name).exists():
        keep(folder, name, measure())
    return json.loads(_path(folder, name).read_text())


def keep(folder: Path, name: str, result: Result) -> None:
    with replacing(_path(folder, name), overwrite=True) as draft:
        draft.write_text(json.dumps(result))


def _path(folder: Path, name: str) -> Path:
    return folder / (re.sub(r"[^\w.+%-]+", "_", name) + ".json")


def f1_text(results: Sequence[Result]) -> str:
    """Micro / macro F1 in points, with standard deviations where there are several runs."""

    def summary(key: str) -> str:
        values = [100 * result[key] for result in results]
        return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")

    return f"{summary('micro_f1')} / {summary('macro_f1')}"


def markdown(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
