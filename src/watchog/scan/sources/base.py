"""What every kind of source offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from watchog.errors import OnError, WatchogError
from watchog.io import ReadOptions
from watchog.scan.items import Item
from watchog.table import Table


class Unreachable(WatchogError):
    """An item could not be got at, which says nothing about what it holds."""


class Source(ABC):
    opens_ahead = False
    """Whether opening is mostly waiting, and is safe to do for several items at once."""

    def __init__(self, text: str, key: str) -> None:
        self.text = text
        """As it was typed. It may hold a password, so it is never stored or shown."""
        self.key = key

    @abstractmethod
    def items(self, options: ReadOptions, on_error: OnError) -> Iterator[Item]:
        """What the source holds now. No file is opened: closing one drops our locks on it."""

    @abstractmethod
    def open(
        self, item: Item, options: ReadOptions, on_progress: Callable[[], None]
    ) -> AbstractContextManager[Path | Table]:
        """The item as a local file, or as its table. Raises `Unreachable`."""

    def is_deleted(self, item: Item, listing_failed: bool) -> bool:
        """Whether an item that is no longer listed is gone, rather than out of reach."""
        return not listing_failed
