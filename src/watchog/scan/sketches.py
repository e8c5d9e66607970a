"""Keeping the sketches that joins are found from, which hold hashes of cells, encrypted."""

import secrets
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from watchog.catalogue.joins import Sketch
from watchog.output import replacing

KEY_FILE = ".sketch-key"
_KEY_BYTES = 32


def sketch_key(folder: Path) -> bytes:
    """The folder's key, or a new one where it has none that this user can read."""
    with suppress(FileNotFoundError, PermissionError):
        if len(key := (folder / KEY_FILE).read_bytes()) == _KEY_BYTES:
            return key
    with replacing(folder / KEY_FILE, overwrite=True, private=True) as draft:
        draft.write_bytes(key := secrets.token_bytes(_KEY_BYTES))
    return key


def encrypted(sketch: Sketch, key: bytes) -> bytes:
    """AES-SIV gives the same bytes for the same sketch, so an unchanged table stays unchanged."""
    return _cipher(key).encrypt(sketch.to_bytes(), None)


def decrypted(stored: bytes | None, key: bytes) -> Sketch:
    """A table that was last read with another key, or by an earlier release, joins nothing."""
    with suppress(InvalidTag):
        if stored:
            return Sketch.from_bytes(_cipher(key).decrypt(stored, None))
    return Sketch.empty()


@lru_cache(maxsize=1)
def _cipher(key: bytes) -> AESSIV:
    return AESSIV(key)
