"""The marks that keep forgotten files, folders and URLs out of later refreshes.

A name can itself be what the user wanted gone, so a mark holds none. Its key is the hash of the location.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

TABLE = "forgotten"


class TableReader(Protocol):
    def items(self, table: str) -> Iterator[tuple[str, Any]]: ...


class TableWriter(Protocol):
    def put(self, table: str, key: str, value: object) -> None: ...

    def delete(self, table: str, key: str) -> None: ...


def _digest(location: str) -> str:
    return hashlib.sha256(location.encode("utf-8", "surrogatepass")).hexdigest()


class _Mark(NamedTuple):
    folder: str
    """The hash of the folder above, so that a walk passes other folders without hashing each name."""
    inode: int | None
    fingerprint: str | None
    """Tells the file or folder after a move. An inode alone would not do: the system gives it out again."""


def _mark_for(location: str) -> _Mark:
    folder = _digest(os.path.dirname(location))
    if os.path.isabs(location):
        with suppress(OSError):
            status = os.lstat(location)
            return _Mark(folder, status.st_ino, _digest(f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"))
    return _Mark(folder, None, None)


class Forgotten:
    def __init__(self, view: TableReader | None) -> None:
        """Without an index to view, there are no marks."""
        self._marks = {key: _Mark(*mark) for key, mark in view.items(TABLE)} if view else {}
        self._index_marks()

    def _index_marks(self) -> None:
        marks = self._marks.values()
        self._folders = {mark.folder for mark in marks}
        self._inodes = {mark.inode for mark in marks if mark.inode}
        self._fingerprints = {mark.fingerprint for mark in marks if mark.fingerprint}

    def __contains__(self, location: str) -> bool:
        if not self._marks:
            return False
        return _digest(location) in self._marks or _mark_for(location).fingerprint in self._fingerprints

    def among(self, folder: str, entries: Mapping[str, os.DirEntry[str]]) -> list[str]:
        """The names in a folder that are forgotten."""
        if not self._marks:
            return []
        has_marks = _digest(folder) in self._folders
        suspects = [name for name, entry in entries.items() if has_marks or entry.inode() in self._inodes]
        return [name for name in suspects if os.path.join(folder, name) in self]

    def covers(self, url: str, below: str = "") -> bool:
        """Whether a URL, or a folder above it, is marked. Marks above the source `below` do not count."""
        if not self._marks:
            return False
        folders = (url[: end + 1] for end, character in enumerate(url) if character == "/")
        return url in self or any(folder in self for folder in folders if not below.startswith(folder))

    def mark(self, writer: TableWriter, location: str) -> None:
        key, mark = _digest(location), _mark_for(location)
        if self._marks.get(key) != mark:
            self._marks[key] = mark
            self._index_marks()
            writer.put(TABLE, key, mark)

    def lift(self, writer: TableWriter, location: str) -> None:
        if location not in self:
            return
        own, fingerprint = _digest(location), _mark_for(location).fingerprint
        for key, mark in list(self._marks.items()):
            if key == own or (fingerprint and mark.fingerprint == fingerprint):
                del self._marks[key]
                writer.delete(TABLE, key)
        self._index_marks()
