"""An experiment's table and plot."""

from collections.abc import Sequence
from statistics import fmean, pstdev

from matplotlib.figure import Figure

from benchmarks.paper.lab import Lab, Method
from benchmarks.results import f1_text, markdown


def compare(
    lab: Lab, name: str, methods: Sequence[Method], cases: Sequence[tuple[str, str]]
) -> None:
    """Run each method on each (data set, labels) case."""
    results = [[lab.results(*case, method) for case in cases] for method in methods]
    titles = [f"{dataset}, {labels}" for dataset, labels in cases]
    rows = [[method.name, *map(f1_text, row)] for method, row in zip(methods, results, strict=True)]

    figure = Figure(figsize=(11, 4.5), layout="constrained")
    width = 0.8 / len(methods)
    for axes, key in zip(figure.subplots(1, 2), ("micro_f1", "macro_f1"), strict=True):
        for index, (method, row) in enumerate(zip(methods, results, strict=True)):
            scores = [[100 * run[key] for run in runs] for runs in row]
            places = [case - 0.4 + (index + 0.5) * width for case in range(len(cases))]
            means, spreads = list(map(fmean, scores)), list(map(pstdev, scores))
            axes.errorbar(places, means, spreads, fmt="o", label=method.name)
        axes.set_xticks(range(len(cases)), [title.replace(", ", "\n") for title in titles])
        axes.set_ylabel(key.replace("_f1", " F1"))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    publish(lab, name, markdown(["Micro / macro F1", *titles], rows), figure)


def publish(lab: Lab, name: str, table: str, figure: Figure | None = None) -> None:
    (lab.work / "paper" / f"{name}.md").write_text(table, "utf-8")
    if figure:
        figure.savefig(lab.work / "paper" / f"{name}.png", dpi=120)
    print(table)
