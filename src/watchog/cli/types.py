import json
import sys
from dataclasses import asdict
from typing import Literal

from watchog.cli.console import Model
from watchog.model.folder import ModelFolder
from watchog.report.grid import Grid, print_grids


def types(*, model: Model = None, format: Literal["table", "json"] = "table") -> None:
    """List the types and relations that a model knows."""
    labels = {name: task.labels for name, task in ModelFolder.read(model).tasks.items()}
    if format == "json":
        listing = {name: list(map(asdict, entries)) for name, entries in labels.items()}
        print(json.dumps({"types": [], "relations": []} | listing))
        return
    grids = (
        Grid(
            f"{len(entries)} {name}",
            ["Name", "Description", "Example", "IRI", "Personal"],
            [
                [x.name, x.description or "", x.example or "", x.iri or "", "yes" * x.personal]
                for x in entries
            ],
        )
        for name, entries in labels.items()
    )
    print_grids(grids, sys.stdout)
