"""Real values for generated tables to draw on, where no library can make them up."""

import re
import zlib
from collections import defaultdict

from recipe.graph import Graph
from watchog.table import Table, present_values

Pools = dict[str, list[list[str]]]
"""Columns of real values, by type or by role in the graph (`director-film.subject`)."""

_STRAY = re.compile(r"\d{4}|district|League|^List of|^H(im|er)self$")
"""Seasons, constituencies and the like, which the graph often has in place of a person or team."""


def collect_pools(tables: list[Table], graph: Graph, *, held_out: bool) -> Pools:
    """The sure columns of `tables`, and the training or the held-out part of the graph's titles."""
    pools: Pools = defaultdict(list)
    for table in tables:
        for i, (type_,) in table.types.items():
            values = present_values(table.columns[i])
            if len(set(values)) >= 3:
                pools[type_].append(values)

    typed: dict[str, list[str]] = defaultdict(list)
    for title, type_ in graph.types.items():
        typed[f"graph.{type_}"].append(title)
    for role, titles in (graph.roles | typed).items():
        part = [
            name
            for title in titles[:: 1 + len(titles) // 20_000]
            if (zlib.crc32(title.encode()) % 8 == 0) == held_out
            and not _STRAY.search(name := title.split(" (")[0])
        ]
        if len(set(part)) >= 3:
            pools[role].append(part)
    return dict(pools)
