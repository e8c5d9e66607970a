"""One command an experiment: python -m benchmarks.paper EXPERIMENT --data DIR"""

import logging
from dataclasses import replace
from statistics import fmean
from typing import Annotated

from cyclopts import App, Parameter
from matplotlib.figure import Figure

from benchmarks.paper.lab import FULL, WORDS_ONLY, Lab, Method, Pretraining
from benchmarks.paper.ladder import Ladder, climb, report
from benchmarks.paper.report import compare, publish
from benchmarks.results import f1_text, markdown

app = App(help="Each writes its table and any plot under WORK/paper, and goes on after a kill.")
Options = Annotated[Lab, Parameter(name="*")]

PLAIN = Method("Plain fine-tuning")
PRETRAINED = Method("Pre-trained", FULL)
WHOLE = Method("Pre-trained, with unlabelled tables", FULL, "own")
SMALL = Pretraining("small")
FIXED = {"unlabelled_method": "fixed"}
UNPROPAGATED = {"unlabelled_neighbours": 0, "unlabelled_weight": 0.3}
WHOLE_LADDER = Ladder()


@app.command
def sampling(*, lab: Options, dataset: str = "viznet") -> None:
    """Tables 5 and 6: uniform and balanced samples of the labels."""
    cases = [(dataset, labels) for labels in ("2%", "5%", "10%", "20", "50", "100")]
    compare(lab, f"sampling-{dataset}", [PLAIN, WHOLE], cases)


@app.command
def ablation(*, lab: Options, dataset: str = "viznet", labels: tuple[str, ...] = ("2%",)) -> None:
    """Tables 7 and 8: the method's parts taken away one by one. See also `metadata`."""
    methods = [
        replace(WHOLE, name="The whole method"),
        Method("Fixed threshold (w/o BL)", FULL, "own", settings=FIXED),
        Method("Consistency alone", FULL, "own", settings={"unlabelled_method": "consistency"}),
        Method("Algorithm 2 as it is, without propagation", FULL, "own", settings=UNPROPAGATED),
        replace(PRETRAINED, name="No unlabelled tables (w/o BL+PS)"),
        Method("Nor a start from label names", FULL, settings={"name_weight": 0}),
        Method("Unlabelled tables of another domain", FULL, "unlabelled/opendata"),
        Method("Unlabelled tables, no pre-training", None, "own"),
        PLAIN,
    ]
    compare(lab, f"ablation-{dataset}", methods, [(dataset, each) for each in labels])


@app.command
def scratch(*, lab: Options, dataset: str = "viznet", labels: str = "3%") -> None:
    """What unlabelled tables add to a new encoder."""
    methods = [PLAIN, Method("With unlabelled tables", None, "own")]
    compare(lab, f"scratch-{dataset}", methods, [(dataset, labels)])


@app.command
def balance(*, lab: Options, dataset: str = "wikidata:relations", labels: str = "2%") -> None:
    """Section 4.4: balance-aware pseudo-labels against a fixed threshold."""
    methods = [
        replace(WHOLE, name="Balance-aware"),
        Method("Fixed threshold", FULL, "own", settings=FIXED),
        replace(PRETRAINED, name="No unlabelled tables"),
    ]
    compare(lab, "balance", methods, [(dataset, labels)])


@app.command
def augmentations(*, lab: Options, dataset: str = "viznet", labels: str = "2%") -> None:
    """Section 3.2: pairs of operators for the two views."""
    pairs = [
        ("drop_col", "shuffle_row"),
        ("drop_cell", "drop_token"),
        ("swap_token", "repl_token"),
        ("drop_num_col", "shuffle_col"),
    ]
    methods = [Method("sample_row; sample_row and drop_col", SMALL)] + [
        Method(
            f"{a}; {b}", Pretraining(f"{a}-{b}", settings={"first_view": (a,), "second_view": (b,)})
        )
        for a, b in pairs
    ]
    compare(lab, "augmentations", methods, [(dataset, labels)])


@app.command
def metadata(*, lab: Options, dataset: str = "viznet", labels: str = "2%") -> None:
    """Section 3.3: headers and context, on the tables that have context."""
    variants = {
        "No metadata (w/o MT)": {"header_positives": False},
        "Header positives": {"header_weight": 0},
        "And header words": {},
        "Both, and the context product": {"context": "product"},
        "Both, weighted by context similarity": {"context": "similarity"},
    }
    methods = [
        Method(name, Pretraining(f"metadata-{index}", "wikipedia/tables", None, settings))
        for index, (name, settings) in enumerate(variants.items())
    ]
    compare(lab, "metadata", methods, [(dataset, labels)])


@app.command
def corpus(*, lab: Options, dataset: str = "viznet", labels: str = "2%") -> None:
    """Section 5.4.2: what the encoder is pre-trained on."""
    methods = [
        Method("Word vectors alone", WORDS_ONLY),
        Method("8,000 Wikipedia tables", SMALL),
        Method("2,235 open-data tables", Pretraining("opendata", "unlabelled/opendata")),
        replace(PRETRAINED, name="All of both"),
    ]
    compare(lab, "corpus", methods, [(dataset, labels)])


@app.command
def ladder(*, lab: Options, steps: Annotated[Ladder, Parameter(name="*")] = WHOLE_LADDER) -> None:
    """Tables 5 and 7 with a transformer: from Doduo to Watchog, one part at a time."""
    publish(lab, f"ladder-{steps.dataset}", report(climb(lab, steps)))


@app.command
def tail(*, lab: Options, dataset: str = "viznet") -> None:
    """Figure 5, and Tables 12 and 13: the classes that each method does worst on."""
    methods = [Method(name, preset=name) for name in ("sherlock", "sato")] + [PRETRAINED]
    figure, rows, hardest = Figure(layout="constrained"), [], []
    axes = figure.subplots()
    for method in methods:
        runs = lab.results(dataset, "all", method)
        by_run = [{c["label"]: c["f1"] for c in run["classes"] if c["support"]} for run in runs]
        f1 = {label: 100 * fmean(run[label] for run in by_run) for label in by_run[0]}
        ranked = sorted(f1.values())
        bottom_means = [fmean(ranked[: count + 1]) for count in range(len(ranked))]
        axes.plot(range(1, len(ranked) + 1), bottom_means, label=method.name)
        if not hardest:
            # The first method's worst classes, of those with enough examples to tell.
            supported = [c["label"] for c in runs[0]["classes"] if c["support"] >= 5]
            hardest = sorted(supported, key=f1.get)[:5]
        counts = [ranked.count(0), sum(score < 60 for score in ranked)]
        rows.append([method.name, f1_text(runs), *counts, *(f"{f1[x]:.0f}" for x in hardest)])
    axes.set(xlabel="Bottom classes", ylabel="Their mean F1")
    axes.legend()
    headers = ["", "Micro / macro F1", "Classes at 0", "Classes under 60", *hardest]
    publish(lab, f"tail-{dataset}", markdown(headers, rows), figure)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("watchog").setLevel(logging.INFO)
    app()
