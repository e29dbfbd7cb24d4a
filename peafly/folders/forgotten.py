"""The marks that keep forgotten files, folders and URLs out of later refreshes.

A name can itself be what the user wanted gone, so a mark holds only hashes: the location's as its key,
and its folder's as its value. The second lets a walk pass most folders without hashing each name.
"""

from __future__ import annotations

import hashlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from peafly.store.store import View
    from peafly.writer import Writer

TABLE = "forgotten"


def _digest(location: str) -> str:
    return hashlib.sha256(location.encode("utf-8", "surrogatepass")).hexdigest()


class Forgotten:
    def __init__(self, view: View | None) -> None:
        """Without an index to view, there are no marks."""
        self._marks = dict(view.items(TABLE)) if view else {}
        self._folders = set(self._marks.values())

    def __contains__(self, location: str) -> bool:
        return bool(self._marks) and _digest(location) in self._marks

    def any_in(self, folder: str) -> bool:
        return bool(self._marks) and _digest(folder) in self._folders

    def covers(self, url: str, below: str = "") -> bool:
        """Whether a URL, or a folder above it, is marked. Marks above the source `below` do not count."""
        if not self._marks:
            return False
        folders = (url[: end + 1] for end, character in enumerate(url) if character == "/")
        return url in self or any(folder in self for folder in folders if not below.startswith(folder))

    def mark(self, writer: Writer, location: str) -> None:
        key, folder = _digest(location), _digest(os.path.dirname(location))
        self._marks[key] = folder
        self._folders.add(folder)
        writer.put(TABLE, key, folder)

    def lift(self, writer: Writer, location: str) -> None:
        if self._marks.pop(_digest(location), None):
            writer.delete(TABLE, _digest(location))
