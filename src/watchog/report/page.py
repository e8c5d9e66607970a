"""What all pages share: one stylesheet, and a start that lets them load nothing."""

import base64
import hashlib
from html import escape
from pathlib import Path

STYLESHEET = Path(__file__).with_name("style.css")


def page_head(title: str, own_style: str = "", script: str = "") -> str:
    """The start of a page in one file, on which no script but `script` may run."""
    style = STYLESHEET.read_text("utf-8") + own_style
    policy = (
        "default-src 'none'; base-uri 'none'; form-action 'none'; "
        f"style-src {_hash(style)}; script-src {_hash(script)}"
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(title)}</title>
<style>{style}</style>
"""


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
