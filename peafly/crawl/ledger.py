"""What the index remembers of each folder and file that it has crawled.

A folder's record lets a refresh pass an unchanged folder with one look-up. A file's record is committed
with its documents, so that an interrupted crawl goes on from the last file that was saved.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, TypedDict

from peafly.folders.listing import same_content, size_in, stamp_of

if TYPE_CHECKING:
    from peafly.store.store import View

FOLDERS = "folders"
FILES = "files"

UNSETTLED = "0"
"""In a folder's record, the stamp of a file whose own record must be consulted. No file has it."""


class FolderRecord(TypedDict):
    files: dict[str, str]
    """The stamp of each file by name. A file is listed here before it has documents or a record."""
    unread: dict[str, str]
    """For those of `files` that gave no text, the cause."""
    folders: list[str]
    left_out: dict[str, int]
    """Counts by cause. Names are not kept: some are secret or forgotten."""
    anchor: list[int] | None
    """The device and inode of a source or mount point, by which a disk that is gone differs from an emptied one."""


class FileRecord(TypedDict):
    stamp: str
    read_at: float
    documents: int
    cause: str | None
    """Why it, or a part of it, gave no text."""
    detail: str
    strikes: int
    """How many crawls it has made a reader hang or crash in."""
    retry: bool
    """Whether the next crawl tries again even if the file is unchanged."""


def path_in(folder: str, name: str) -> str:
    return os.path.join(folder, name) if name else folder


def records_below(view: View, folder: str) -> Iterator[tuple[str, FolderRecord]]:
    """The records of a folder and of those that were reached through it, which other sources are not."""
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        if record := view.get(FOLDERS, path):
            yield path, record
            waiting.extend(os.path.join(path, name) for name in record["folders"])


def tally_folders(view: View, source: str) -> tuple[int, int, dict[str, int]]:
    """How many files of a source are indexed, their bytes, and what is left out by cause."""
    files = size = 0
    skipped: Counter[str] = Counter()
    for _, record in records_below(view, source):
        stamps = [s for name, s in record["files"].items() if s != UNSETTLED and name not in record["unread"]]
        files += len(stamps)
        size += sum(map(size_in, stamps))
        skipped.update(record["left_out"])
        skipped.update(record["unread"].values())
    return files, size, dict(skipped.most_common())


def freshness(view: View, location: str) -> Literal["current", "changed", "vanished"]:
    """How a file stands to what was indexed of it. Anything that is not a crawled file is current."""
    record: FileRecord | None = view.get(FILES, location)
    if record is None:
        return "current"
    try:
        return "current" if same_content(stamp_of(os.stat(location)), record["stamp"]) else "changed"
    except OSError:
        return "vanished"
