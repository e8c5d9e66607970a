"""XML of repeated records. Each record is a row, and its elements and attributes are columns."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from lxml import etree

from watchog.errors import Unreadable, Unsupported
from watchog.io import limits
from watchog.io.input_file import InputFile
from watchog.io.nested import objects_table, with_fields_beside
from watchog.table import Table

type Element = etree._Element
type Path = tuple[str, ...]

_MOST_TABLES = 50


def read_xml(file: InputFile) -> Iterator[Table]:
    """A table for each outermost element that repeats. Where none does, the whole is one row."""
    try:
        repeated = _repeated_paths(file)
        paths = [p for p in repeated if not any(p[:end] in repeated for end in range(len(p)))]
        paths = paths if len(paths) <= _MOST_TABLES else []
        beside: dict[str, Any] = {}
        tables = []
        for path in paths:
            id_ = f"{file.id}#{'.'.join(path[1:])}" if len(paths) > 1 else file.id
            rows = _records(file, path, paths, repeated, beside)
            table = objects_table(id_, rows, file.options.sample_rows)
            tables.append(replace(table, name=path[-1] if len(paths) > 1 else ""))
        if not paths:
            limits.check(file.size, limits.DOCUMENT_BYTES, "bytes in XML that is not records")
            list(_records(file, (), [], repeated, beside))
    except etree.XMLSyntaxError as error:
        # The parser's own message may quote the text.
        raise Unreadable(f"line {error.lineno} is not valid XML") from error
    if not paths:
        tables = [objects_table(file.id, [beside], file.options.sample_rows)]
        if not any(map(any, tables[0].columns)):
            raise Unsupported("it is XML that holds no values")
    yield from with_fields_beside(tables, beside, file.id) if paths else tables


def _elements(file: InputFile) -> Iterator[tuple[Path, Element]]:
    """Each element once it has ended, with its path from the root."""
    with file.open() as stream:
        path: Path = ()
        for event, element in etree.iterparse(
            stream,
            ("start", "end"),
            encoding=file.options.encoding,
            resolve_entities="internal",
            remove_comments=True,
            remove_pis=True,
        ):
            if event == "end":
                yield path, element
                path = path[:-1]
            else:
                path = (*path, _local(element.tag))
                if path == ("svg",):
                    raise Unsupported("it is a picture")


def _repeated_paths(file: InputFile) -> dict[Path, None]:
    """The paths at which an element has a sibling of its name, in order."""
    repeated: dict[Path, None] = {}
    siblings: dict[Path, set[str]] = {}
    for path, element in _elements(file):
        seen = siblings.setdefault(path[:-1], set())
        if path[-1] in seen:
            repeated[path] = None
        seen.add(path[-1])
        siblings.pop(path, None)
        _release(element)
    return repeated


def _records(
    file: InputFile,
    wanted: Path,
    paths: list[Path],
    repeated: Collection[Path],
    rest: dict[str, Any],
) -> Iterator[dict[str, Any]]:
    """The records at one of `paths`. What is in none of them is put in `rest`."""
    for path, element in _elements(file):
        if path == wanted:
            value = _value(element, path, repeated)
            yield value if isinstance(value, dict) else {path[-1]: value}
        if path in paths:
            _release(element)
        elif len(path) == 1:
            value = _value(element, path, repeated)
            rest |= value if isinstance(value, dict) else {path[0]: value}


def _value(element: Element, path: Path, repeated: Collection[Path]) -> Any:
    # Namespaced attributes, such as xsi:nil, describe the document and not the record.
    fields: dict[str, Any] = {name: text for name, text in element.items() if "}" not in name}
    for child in element:
        name = _local(child.tag)
        inner = (*path, name)
        if (value := _value(child, inner, repeated)) is None and inner in repeated:
            continue
        if inner in repeated and isinstance(fields.setdefault(name, []), list):
            fields[name].append(value)
        else:
            fields[f"{name}.text" if name in fields else name] = value
    text = " ".join(filter(None, [element.text, *(child.tail for child in element)])).strip()
    if fields and text:
        fields["text" if "text" not in fields else "#text"] = text
    return fields or text or None


def _release(element: Element) -> None:
    """Free an element that has been read, and the one before it if that was freed too."""
    element.clear()
    before = element.getprevious()
    if before is not None and not (len(before) or before.text or before.attrib):
        element.getparent().remove(before)


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]
