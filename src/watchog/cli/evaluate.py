import json
from dataclasses import asdict
from itertools import chain
from typing import Literal

from watchog.cli.console import Model, NoHeaders, OutFile, Overwrite, other_inputs, results_file
from watchog.io import input_files
from watchog.report.grid import print_grids, write_page
from watchog.report.scores import SCORE_TERMS, score_grids
from watchog.training import evaluation


def evaluate(
    labelled: list[str],
    /,
    *,
    model: Model = None,
    no_headers: NoHeaders = False,
    min_support: int = 0,
    format: Literal["table", "json", "html"] = "table",
    out: OutFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on labelled tables.

    Parameters
    ----------
    labelled
        Record files, or CSVs of file,column,label.
    min_support
        Leave classes with fewer labelled examples out of the averages.
    """
    with results_file(out, overwrite, chain(input_files(labelled), other_inputs(model))) as file:
        scores = evaluation.evaluate(
            labelled, model, headers=not no_headers, min_support=min_support
        )
        if format == "json":
            print(json.dumps({task: asdict(found) for task, found in scores.items()}), file=file)
        elif format == "html":
            write_page(score_grids(scores), file, "scores", SCORE_TERMS)
        else:
            print_grids(score_grids(scores), file)
