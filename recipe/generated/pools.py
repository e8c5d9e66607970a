"""Real values for generated tables to draw on, where no library can make them up."""

import zlib
from collections import defaultdict

from recipe.graph import Graph, strip_bracket
from watchog.cells import present_values
from watchog.table import Table

Pools = dict[str, list[list[str]]]
"""Columns of real values, by type or by role in the graph (`director-film.subject`)."""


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
    for name, titles in (graph.roles | typed).items():
        part = [
            strip_bracket(title)
            for title in titles[:: 1 + len(titles) // 20_000]
            if (zlib.crc32(title.encode()) % 8 == 0) == held_out
        ]
        if len(set(part)) >= 3:
            pools[name].append(part)
    return dict(pools)
