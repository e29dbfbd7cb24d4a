"""What the index remembers of each folder and file that it has crawled.

A folder's record lets a refresh pass an unchanged folder with one look-up. A file's record is committed
with its documents, so that an interrupted crawl goes on from the last file that was saved.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from peafly.folders.stamps import same_content, size_in, stamp_of

if TYPE_CHECKING:
    from peafly.segment.records import Entry
    from peafly.store.store import View

FOLDERS = "folders"
FILES = "files"

UNSETTLED = "0"
"""In a folder's record, the stamp of a file whose own record must be consulted. No file has it."""


class FolderRecord(TypedDict):
    files: dict[str, str]
    """The stamp of each file by name. A file is listed here before it has documents or a record."""
    problems: dict[str, list[Any]]
    """For those of `files` that were not read in full: the cause, and how many documents they have anyway."""
    folders: list[str]
    left_out: dict[str, int]
    """Counts by cause. Names are not kept: some are secret or forgotten."""
    anchor: list[int] | None
    """The identity of a source or mount point, by which a disk that is gone differs from an emptied one."""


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


def blank_record() -> FolderRecord:
    return FolderRecord(files={}, problems={}, folders=[], left_out={}, anchor=None)


def path_in(folder: str, name: str) -> str:
    return os.path.join(folder, name) if name else folder


def is_crawled(entry: Entry) -> bool:
    """Whether a crawl of this index brought the document in, rather than a program or a pod."""
    return entry.crawled and not entry.namespace


def is_indexed(record: FolderRecord, name: str) -> bool:
    if problem := record["problems"].get(name):
        return problem[1] > 0
    return record["files"][name] != UNSETTLED


def enter_file(folder: FolderRecord, name: str, file: FileRecord) -> None:
    """Copy what came of a file into its folder's record."""
    folder["files"][name] = UNSETTLED if file["retry"] else file["stamp"]
    if file["cause"]:
        folder["problems"][name] = [file["cause"], file["documents"]]


def records_below(view: View, folder: str, stop_at: Container[str] = ()) -> Iterator[tuple[str, FolderRecord]]:
    """The records of a folder and of those that were reached through it, which other sources are not.

    A folder that has been empty since it was found has no record.
    """
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        if path not in stop_at and (record := view.get(FOLDERS, path)):
            yield path, record
            waiting.extend(os.path.join(path, name) for name in record["folders"])


def tally_folders(view: View, source: str) -> tuple[int, int, dict[str, int]]:
    """How many files of a source are indexed, their bytes, and what is left out by cause."""
    files = size = 0
    skipped: Counter[str] = Counter()
    for _, record in records_below(view, source):
        stamps = [stamp for name, stamp in record["files"].items() if is_indexed(record, name)]
        files += len(stamps)
        size += sum(map(size_in, stamps))
        skipped.update(record["left_out"])
        skipped.update(cause for cause, _ in record["problems"].values())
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
