"""The options that override the readers' guesses."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read sources.

    Parameters
    ----------
    encoding
        The text encoding, such as cp1252. Detected by default.
    """

    encoding: str | None = None
