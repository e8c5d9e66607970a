"""Writes api.md from the docstrings: `make docs`. A test fails where that page is stale."""

import ast
import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")
_INTRODUCTION = """# Python API

Every public name, from its docstring. The other pages show them at work. Bad input raises
`WatchogError`, with a message that names the cause.

A `Source` is a path, glob, folder or URL; `"-"` for standard input; a pandas, polars or Arrow
frame; a `Table`; or a list of those.
"""
_MODULES = ("watchog", "watchog.wiki")
_RESULTS = {"watchog.annotation": ("ColumnAnnotation", "RelationAnnotation")}


def reference() -> str:
    parts = [_INTRODUCTION]
    exported = {module: import_module(module).__all__ for module in _MODULES}
    for module, names in (exported | _RESULTS).items():
        parts.append(f"## `{module}`\n")
        for name in sorted(names, key=str.lower):
            value = getattr(import_module(module), name)
            if inspect.isclass(value) or inspect.isfunction(value):
                parts += _entry(ast.parse(inspect.getsource(value)).body[0], name, "###")
    return "\n".join(parts)


def _entry(node: ast.stmt, name: str, heading: str) -> Iterator[str]:
    assert isinstance(node, ast.ClassDef | ast.FunctionDef)
    yield f"{heading} `{name}`\n"
    if isinstance(node, ast.FunctionDef):
        yield f"```\n{_signature(node)}\n```\n"
    text, _, parameters = (ast.get_docstring(node) or "").partition("Parameters\n----------\n")
    if text:
        yield text.strip() + "\n"
    if isinstance(node, ast.ClassDef):
        if fields := list(_fields(node, dict(re.findall(r"(\w+)\n +(.+)", parameters)))):
            yield "\n".join(["| Field | Type | Meaning |", "|---|---|---|", *fields]) + "\n"
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and _is_documented(method):
                yield from _entry(method, f"{name}.{method.name}", "####")


def _is_documented(method: ast.FunctionDef) -> bool:
    return not method.name.startswith("_") and bool(ast.get_docstring(method))


def _signature(function: ast.FunctionDef) -> str:
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(function.args))
    returns = ast.unparse(function.returns) if function.returns else "None"
    if len(arguments) > 70:
        each = re.split(r", (?=\*|\w+: )", arguments)
        arguments = "".join(f"\n    {argument}," for argument in each) + "\n"
    return f"{function.name}({arguments}) -> {returns}"


def _fields(class_: ast.ClassDef, described: dict[str, str]) -> Iterator[str]:
    for field, after in pairwise([*class_.body, None]):
        if isinstance(field, ast.AnnAssign) and (name := ast.unparse(field.target))[0] != "_":
            text = ast.literal_eval(after.value) if isinstance(after, ast.Expr) else ""
            cells = (f"`{name}`", f"`{ast.unparse(field.annotation)}`", described.get(name, text))
            yield f"| {' | '.join(' '.join(x.split()).replace('|', '\\|') for x in cells)} |"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
