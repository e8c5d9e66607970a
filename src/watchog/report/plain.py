"""Making users' text harmless where it is shown. Pages use `html.escape`."""

import re

from rich.text import Text

# Control codes, line separators, lone surrogates, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def for_terminal(text: str) -> Text:
    """Text in which neither escape sequences nor Rich markup take effect."""
    return Text(_UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text))


def for_spreadsheet(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text
