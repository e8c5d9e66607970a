"""What counts as a missing value."""

from collections.abc import Iterable

MISSING_WORDS = frozenset(
    {
        *("", "-", "--", "---", "–", "—", "?", ".", "..", "...", "\\n"),
        *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "nil", "none", "null", "(null)"),
        *("missing", "unknown", "not available", "(blank)", "<null>"),
    }
)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_WORDS


def present_values(cells: Iterable[str]) -> list[str]:
    """The trimmed cells that hold a value."""
    return [cell for cell in map(str.strip, cells) if cell.lower() not in MISSING_WORDS]
