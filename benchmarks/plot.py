"""Draws the README's plot from what `accuracy`, `speed` and `other_tools` have kept."""

import json
from pathlib import Path
from statistics import fmean

import cyclopts
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# From the papers' own tables. Both are BERT-base, so they are drawn at its measured speed.
PUBLISHED = {"Doduo, published": 55.05, "REVEAL+, best published": 61.53}
OURS, THEIRS = "#0b7285", "#868e96"


def main(*, work: Path = Path("build"), out: Path = Path("docs/images/accuracy-speed.png")) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)

    speed = json.loads((work / "speed" / "throughput.json").read_text())
    folds = (work / "accuracy").glob("gittables-dbpedia_*_default.json")
    accuracy = 100 * fmean(json.loads(path.read_text())["micro_f1"] for path in folds)
    mark(left, "Watchog", speed["watchog"], accuracy, OURS)
    for name, score in PUBLISHED.items():
        mark(left, name, speed["bert"], score, THEIRS)
    left.set(title="GitTables DBpedia", xlabel="Wikipedia tables a second, on 2 cores")

    for path in sorted((work / "other-tools").glob("*.json")):
        result = json.loads(path.read_text())
        right.plot(result["rate"], result["f1"], ":", color=THEIRS, linewidth=1)
        mark(right, path.stem, result["rate"][0], result["f1"][0], THEIRS)
        mark(right, "", result["rate"][1], result["f1"][1], OURS)
    mark(right, "Watchog", result["rate"][1], result["f1"][1], OURS)
    right.set(title="Open data, on the types shared with each tool", xlabel="CSV files a second")

    for axes in (left, right):
        axes.set(xscale="log", ylabel="Micro F1")
        axes.margins(0.22, 0.12)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(out, dpi=110)


def mark(axes: Axes, name: str, speed: float, score: float, colour: str) -> None:
    axes.scatter(speed, score, 60, colour, zorder=3)
    axes.annotate(name, (speed, score), (7, -11), textcoords="offset points")


if __name__ == "__main__":
    cyclopts.run(main)
