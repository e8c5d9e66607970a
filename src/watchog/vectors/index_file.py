"""A saved index: a zip archive of a JSON manifest, the USearch graph and the model's folder."""

import json
import os
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from watchog.errors import Unreadable, reporting
from watchog.model.folder import ModelFolder
from watchog.output import replacing
from watchog.vectors.graph import graph_class

if TYPE_CHECKING:
    from usearch.index import Index

FORMAT_VERSION = 1
SUFFIX = ".index"
_MANIFEST, _GRAPH, _MODEL = "index.json", "columns.usearch", "model"


class Entry(NamedTuple):
    """What an index keeps of a table."""

    id: str
    width: int
    headers: list[str] | None
    checksum: int


@dataclass(frozen=True)
class IndexFile:
    model: ModelFolder
    """A copy, since queries must be encoded as the collection was, whatever is installed later."""
    headers: bool
    """Whether the model saw the headers."""
    tables: list[Entry]
    graph: Index

    @classmethod
    def read(cls, path: Path) -> Self:
        with reporting(str(path), None), tempfile.TemporaryDirectory(prefix="watchog-") as scratch:
            try:
                # Reading a member checks its CRC, so USearch never sees damaged bytes.
                with zipfile.ZipFile(path) as archive:
                    manifest = json.loads(archive.read(_MANIFEST))
                    if (version := manifest["format_version"]) > FORMAT_VERSION:
                        raise Unreadable(f"index format {version} needs a newer Watchog")
                    names = [name for name in archive.namelist() if name.startswith(_MODEL)]
                    archive.extractall(scratch, names)
                    graph = graph_class().restore(archive.read(_GRAPH))
                tables = [Entry(*fields) for fields in manifest["tables"]]
                if graph is None or len(graph) != sum(table.width for table in tables):
                    raise ValueError("the graph does not fit the manifest")
                model = ModelFolder.read(Path(scratch, _MODEL))
                return cls(model, manifest["headers"], tables, graph)
            except (zipfile.BadZipFile, EOFError, KeyError, ValueError, TypeError) as error:
                raise Unreadable("it is damaged, or is not an index") from error

    def write(self, path: Path, *, overwrite: bool) -> None:
        manifest = {
            "format_version": FORMAT_VERSION,
            "headers": self.headers,
            "tables": self.tables,
        }
        with replacing(path, overwrite=overwrite) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(_MANIFEST, json.dumps(manifest))
            archive.writestr(_GRAPH, self.graph.save() or b"")
            with tempfile.TemporaryDirectory(dir=draft.parent) as scratch:
                self.model.write(Path(scratch, _MODEL), "The model that made this index.\n")
                for file in sorted(Path(scratch, _MODEL).iterdir()):
                    archive.write(file, f"{_MODEL}/{file.name}")


def is_index_file(source: object) -> bool:
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    try:
        with zipfile.ZipFile(source) as archive:
            return _MANIFEST in archive.namelist()
    except zipfile.BadZipFile, OSError:
        # One that is cut short has no list of members, and should be reported as an index.
        return Path(source).suffix == SUFFIX
