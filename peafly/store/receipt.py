"""A note of the last commit, beside the data file.

A damaged file can pass for an earlier state of itself, and only something outside it can tell. The note is
written after the commit and never synced, so it may be old or missing, but is never ahead of the data.
"""

import contextlib
import os
import struct
from pathlib import Path
from typing import NamedTuple

from peafly.errors import DamageError
from peafly.files import OWNER_ONLY
from peafly.store.folder import RECEIPT_SUFFIX
from peafly.store.schema import seal, unseal

_NUMBERS = struct.Struct("<QQQI")
_KEY = b"receipt"


class Receipt(NamedTuple):
    commit: int
    root: int
    """The page where its tree starts."""
    file_bytes: int
    free_list_checksum: int
    manifest: bytes
    """A spare copy, as it is stored."""


def read_receipt(data_file: Path) -> Receipt | None:
    try:
        content = unseal(_KEY, Path(f"{data_file}{RECEIPT_SUFFIX}").read_bytes())
        commit, root, file_bytes, checksum = _NUMBERS.unpack_from(content)
    except (OSError, DamageError, struct.error):
        return None
    return Receipt(commit, root, file_bytes, checksum, content[_NUMBERS.size :])


def write_receipt(data_file: Path, receipt: Receipt) -> None:
    content = seal(_KEY, _NUMBERS.pack(*receipt[:-1]) + receipt.manifest)
    # In place, since emptying or renaming a file makes some file systems sync it.
    with (
        contextlib.suppress(OSError),
        open(
            f"{data_file}{RECEIPT_SUFFIX}",
            "r+b",
            opener=lambda name, flags: os.open(name, flags | os.O_CREAT, OWNER_ONLY),
        ) as file,
    ):
        file.write(content)
        file.truncate()
