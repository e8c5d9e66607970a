"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import watchog

PACKAGE = Path(watchog.__file__).parent
LAYERS = [
    ["table", "grid", "headers", "cells", "errors"],
    ["output", "engines", "annotation"],
    ["io", "privacy"],
    ["model"],
    ["labels"],
    ["api", "training"],
    ["report"],
    ["catalogue"],
    ["vectors", "wiki", "scan", "review"],
    ["conversion"],
    ["cli"],
    ["__init__", "__main__"],
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """Each (part of the package, module that it imports)."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield part, node.module
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name) for alias in node.names)


def test_a_part_imports_only_from_below():
    inner = {(part, x.split(".")[1]) for part, x in imports() if x.startswith("watchog.")}
    assert {(a, b) for a, b in inner if a != b and LEVEL[b] >= LEVEL[a]} == set()


def test_only_training_imports_torch():
    assert {part for part, x in imports() if x.split(".")[0] == "torch"} == {"training"}
