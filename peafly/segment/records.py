"""What a segment keeps of each document besides its text: a record of strings, flags and a date."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from peafly.arrays import I64, U32, Bytes, padded
from peafly.document import Document, Numbering
from peafly.kernels.records import split_records
from peafly.text.batch import encode

NUMBERINGS: tuple[Numbering | None, ...] = (None, "lines", "pages")
"""In the order of their numbers in `kernels.records`."""
NO_DATE = -(2**62)


@dataclass(slots=True, frozen=True)
class Origin:
    namespace: str = ""
    """The pod that a document came in, or "" for the user's own."""
    crawled: bool = False


@dataclass(slots=True)
class Entry:
    """A stored document without its text."""

    namespace: str
    location: str
    part: str | None
    title: str
    crawled: bool


def record_of(document: Document, namespace: str) -> str:
    title, sender, recipients = document.title, document.sender, document.recipients
    if "\0" in title or sender or recipients:
        title, sender, recipients = (text.replace("\0", " ") for text in (title, sender, recipients))
    return f"{namespace}\0{document.location}\0{document.part or ''}\0{title}\0{sender}\0{recipients}\0"


def split(text: Bytes, start: int, count: int) -> tuple[U32, I64, I64]:
    """Where each record starts, its key's hash, and the bounds of its title and file name."""
    starts, key_hashes = np.empty(count + 1, np.uint32), np.empty(count, np.int64)
    heads = np.empty((count, 4), np.int64)
    split_records(text, start, starts, key_hashes, heads)
    return starts, key_hashes, heads


def location_hashes(places: Iterable[tuple[str, str]]) -> I64:
    """The key hash of each (namespace, location), with no part."""
    records = [record_of(Document(location), namespace) for namespace, location in places]
    return split(padded(encode("".join(records))), 0, len(records))[1]


def stored_date(date: datetime | None) -> int:
    try:
        return NO_DATE if date is None else int(date.timestamp() // 1)
    except (OverflowError, OSError, ValueError):  # outside the years that this system's clock knows
        return NO_DATE


def date_from(stored: int) -> datetime | None:
    try:
        return None if stored == NO_DATE else datetime.fromtimestamp(stored).astimezone()
    except (OverflowError, OSError, ValueError):
        return None


def file_name(location: str) -> str:
    name = location[location.rfind("/", 0, -1) + 1 :]
    return name if os.sep == "/" else name[name.rfind(os.sep, 0, -1) + 1 :]
