"""What changed between two scans. A table that could not be read is neither gone nor clean."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from watchog.catalogue.entries import Catalogue, name_of, types_of
from watchog.catalogue.stored import read_catalogue
from watchog.errors import UsageError, install_command

type Gate = Literal["new-personal", "any"]
type Kind = Literal[
    "table_added", "table_gone", "not_read", "column_added", "column_gone", "type", "privacy"
]

_CONCERN = {"no": 0, "unread": 0, "possible": 1, "yes": 2}
_STEP = re.compile(r"[#/\\]")


@dataclass(frozen=True)
class Change:
    kind: Kind
    table_id: str
    column: str | None = None
    """Its header, or its position as in `#3` where it has none."""
    old: str | None = None
    """For `type`, the type. For `privacy`, the verdict with its categories."""
    new: str | None = None
    reason: str | None = None
    new_personal: bool = False
    """Whether personal data has appeared here, or could have without being seen."""


@dataclass(frozen=True)
class Diff:
    changes: list[Change]
    still_not_read: list[Change]
    """What neither scan could read. That is no change, but nothing is known of it."""

    def fails(self, fail_on: Gate) -> bool:
        """Whether `watchog diff --fail-on` would exit with status 1."""
        if fail_on not in ("new-personal", "any"):
            raise UsageError("fail_on must be 'new-personal' or 'any'.")
        return any(fail_on == "any" or change.new_personal for change in self.changes)

    def to_dict(self) -> dict[str, Any]:
        """What `watchog diff --format json` prints."""
        return asdict(self)


class _Column(NamedTuple):
    name: str
    type: str | None
    verdict: str
    categories: list[str]
    reason: str

    @property
    def privacy(self) -> str:
        return self.verdict + f" ({', '.join(self.categories)})" * bool(self.categories)


class _Table(NamedTuple):
    id: str
    source: str
    name: str
    is_current: bool
    columns: list[_Column]


def diff(old: str | os.PathLike[str], new: str | os.PathLike[str]) -> Diff:
    """Compare the folders of two scans: tables and columns added or gone, types and verdicts.

    Personal data is new where a verdict rises to `possible` or `yes`, or a category is added.
    What the new scan could not read is reported as `not_read`, and counts as new personal data.
    """
    before, after = read_catalogue(old), read_catalogue(new)
    renamed = _renaming(before.sources, after.sources)
    old_tables, new_tables = list(_tables(before, renamed)), list(_tables(after, str))
    # A file's only sheet or table gains a `#name` in its id when another joins it.
    pairs = _paired(old_tables, new_tables, lambda x: x.id, lambda x: (x.source, x.name or x.id))

    gaps = _gaps(after, new_tables, str)
    passed_over, changes = dict(after.unread), list[Change]()
    for was, now in pairs:
        if was and now:
            changes += _column_changes(now.id, was.columns, now.columns)
        elif now:
            changes.append(Change("table_added", now.id))
            changes += (
                _verdict_change(now.id, None, x) for x in now.columns if _CONCERN[x.verdict]
            )
        elif was:
            places = [*(was.id[: step.start()] for step in _STEP.finditer(was.id)), was.id]
            if cause := next((x for x in [was.source, *places] if x in passed_over), None):
                gaps.setdefault(cause, f"It was passed over: {passed_over[cause]}.")
            elif not gaps.keys().isdisjoint([was.source, *places]):
                continue
            elif after.is_listed:
                changes.append(Change("table_gone", was.id))
            else:
                gaps[was.id] = "It was not found, but a source could not be listed in full."

    known = _gaps(before, old_tables, renamed)
    changes += (
        Change("not_read", name, reason=why, new_personal=True)
        for name, why in gaps.items()
        if name not in known
    )
    still = [Change("not_read", name, reason=why) for name, why in gaps.items() if name in known]
    return Diff(changes, still)


def _renaming(old: list[str], new: list[str]) -> Callable[[str], str]:
    """Where one source took another's place, as `v2/` for `v1/`, their tables are compared."""
    gone, added = set(old) - set(new), set(new) - set(old)
    if len(gone) != 1 or len(added) != 1:
        return str
    before, after = (x.pop().rstrip("/\\") for x in (gone, added))
    if before == ".":
        return lambda name: os.path.normpath(os.path.join(after, name))
    start = re.compile(rf"^{re.escape(before)}(?=[#/\\]|$)")
    return lambda name: start.sub(lambda _: after, name).removeprefix("./" * (after == "."))


def _tables(catalogue: Catalogue, renamed: Callable[[str], str]) -> Iterator[_Table]:
    for entry in catalogue.tables():
        columns = [
            _Column(
                name_of(x),
                ", ".join(types_of(x)) or None,
                x["privacy"]["verdict"],
                x["privacy"]["categories"],
                " ".join(x["privacy"]["reasons"]),
            )
            for x in entry.columns
        ]
        name = entry.name and f"{entry.schema}.{entry.name}"
        yield _Table(renamed(entry.id), renamed(entry.source), name, entry.is_current, columns)


def _gaps(
    catalogue: Catalogue, tables: list[_Table], renamed: Callable[[str], str]
) -> dict[str, str]:
    """Each input that holds tables, or should, and that the scan did not read. With why."""
    kept = "It was out of reach, so its results are from an earlier scan."
    lacks_reader = install_command("").partition("[")[0]
    return (
        {table.source: kept for table in tables if not table.is_current}
        | {renamed(name): why for name, why in catalogue.unread if lacks_reader in why}
        | {renamed(name): why for name, why in catalogue.failed}
    )


def _paired[Item](
    old: list[Item], new: list[Item], *keys: Callable[[Item], Hashable]
) -> list[tuple[Item | None, Item | None]]:
    """Each new item with the old one that the first possible key gives it, then the other old."""
    partners: dict[int, int] = {}
    for key in keys:
        waiting, taken = defaultdict[Hashable, deque[int]](deque), set(partners.values())
        for number, item in enumerate(old):
            if number not in taken:
                waiting[key(item)].append(number)
        for number, item in enumerate(new):
            if number not in partners and (queue := waiting.get(key(item))):
                partners[number] = queue.popleft()
    taken = set(partners.values())
    return [
        *((old[partners[n]] if n in partners else None, item) for n, item in enumerate(new)),
        *((item, None) for n, item in enumerate(old) if n not in taken),
    ]


def _column_changes(table_id: str, old: list[_Column], new: list[_Column]) -> Iterator[Change]:
    if old == new:
        return
    for was, now in _paired(old, new, lambda column: column.name):
        if was and not now:
            yield Change("column_gone", table_id, was.name, old=was.type)
        elif now and not was:
            yield Change("column_added", table_id, now.name, new=now.type)
            if _CONCERN[now.verdict]:
                yield _verdict_change(table_id, None, now)
        elif was and now:
            if was.type != now.type:
                yield Change("type", table_id, now.name, was.type, now.type)
            if (was.verdict, set(was.categories)) != (now.verdict, set(now.categories)):
                yield _verdict_change(table_id, was, now)


def _verdict_change(table_id: str, was: _Column | None, now: _Column) -> Change:
    before, after = _CONCERN[was.verdict] if was else 0, _CONCERN[now.verdict]
    # Verdicts of earlier releases name no category, so none can be new to them.
    gains_category = was and was.categories and not set(now.categories) <= set(was.categories)
    is_new = after > before or bool(after and gains_category)
    old = was.privacy if was else None
    return Change("privacy", table_id, now.name, old, now.privacy, now.reason or None, is_new)
