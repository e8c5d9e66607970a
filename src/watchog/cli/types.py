import json
import sys
from dataclasses import asdict
from typing import Literal

from watchog import api
from watchog.cli.console import Model
from watchog.grid import Grid
from watchog.report.grid import print_grids


def types(*, model: Model = None, format: Literal["table", "json"] = "table") -> None:
    """List the types and relations that a model knows."""
    labels = api.types(model)
    if format == "json":
        listing = {name: list(map(asdict, entries)) for name, entries in labels.items()}
        print(json.dumps(listing))
        return
    grids = (
        Grid(
            f"{len(entries)} {name}",
            ["Name", "Kind of", "Description", "Example", "IRI", "Personal"],
            [
                [
                    x.name,
                    *(text or "" for text in (x.parent, x.description, x.example, x.iri)),
                    "yes" * x.personal,
                ]
                for x in entries
            ],
        )
        for name, entries in labels.items()
        if entries
    )
    print_grids(grids, sys.stdout)
