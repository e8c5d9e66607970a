"""What every kind of location offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from watchog.errors import OnError, WatchogError
from watchog.io.options import ReadOptions
from watchog.table import Table

type Report = Callable[[WatchogError], None]


class Item(NamedTuple):
    """A file, a data set of many files, or one table of a database.

    Scans store items, so one never holds a password, and a new field goes last with a default.
    """

    key: str
    """The same however the item is reached, so that overlapping sources count it once."""
    source: str
    """The `key` of the location that listed it."""
    name: str
    """What ids and errors call it."""
    stamp: str | None
    """Changes when the content does. None where only reading it would tell."""
    size: int
    """About how many bytes of work it is."""
    detail: list[Any]
    """What its kind of location needs to find it again."""
    passed_over: str | None = None
    """Why it is not to be opened."""
    is_guess: bool = False
    """Whether it was found in a folder, under a name that does not promise a table."""
    data_set: str | None = None
    """For a folder that is one table, its kind."""


class Unreachable(WatchogError):
    """An item could not be got at, which says nothing about what it holds."""


class Location(ABC):
    """A path, pattern or URL. It can be pickled, so that other processes read what one listed."""

    is_database = False
    """If so, each item's `detail` starts with its schema and its name."""

    def __init__(self, text: str, key: str) -> None:
        self.text = text
        """As it was typed. It may hold a password, so it is never stored or shown."""
        self.key = key
        """The same however it was typed."""
        self.name = key
        """What errors call it."""
        self._unlisted: list[str] = []
        """The starts of the keys that the last listing could not reach."""

    @abstractmethod
    def items(self, options: ReadOptions, on_error: OnError) -> Iterator[Item]:
        """What is there now. No file is opened: closing one drops this process's locks on it."""

    @abstractmethod
    def read(self, item: Item, options: ReadOptions, on_error: Report) -> Iterator[Table]:
        """The item's tables. Whatever is passed over reaches `on_error` as a `NotRead`."""

    def prefetching(self, items: Iterable[Item]) -> Iterable[Item]:
        """The same items. Reading each as it comes may find that its waiting is done."""
        return items

    def is_deleted(self, item: Item) -> bool:
        """Whether an item that `items` no longer gave is gone, rather than out of reach."""
        return not item.key.startswith(tuple(self._unlisted))

    def close(self) -> None:  # noqa: B027
        """Let go of connections. The location can still be used."""
