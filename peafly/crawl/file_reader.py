"""What a reader process does with a batch of files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from peafly.document import MAX_TEXT_BYTES, Document
from peafly.formats import Unreadable, read_file
from peafly.formats.unreadable import too_large

UNREADABLE = "unreadable"
"""The cause when the system refuses a file. That may pass, so the file keeps the documents that it had."""

# A mailbox is sent on in parts, so that neither side holds it whole.
_PART_CHARACTERS = 2**18
PART_DOCUMENTS = 100
_MOST_BYTES_PER_CHARACTER = 4


class Ending(NamedTuple):
    cause: str | None = None
    detail: str = ""
    strike: bool = False
    """Whether the file made its reader hang or crash."""


def read_files(paths: list[str]) -> Iterator[tuple[list[Document], Ending | None]]:
    """Yield each file's documents in one part or more. A file's last part says how it ended."""
    for path in paths:
        documents: list[Document] = []
        characters, ending = 0, Ending()
        try:
            modified = _modified(path)
            for document in read_file(path):
                if characters > _PART_CHARACTERS or len(documents) == PART_DOCUMENTS:
                    yield documents, None
                    documents, characters = [], 0
                _make_storable(document)
                document.date = document.date or modified
                documents.append(document)
                characters += len(document.text)
        except Unreadable as error:
            ending = Ending(error.cause, error.detail)
        except OSError as error:
            ending = Ending(UNREADABLE, error.strerror or str(error))
        yield documents, ending


def _make_storable(document: Document) -> None:
    """The writer would end the crawl over a NUL in a key, or a text that outgrows the limit as UTF-8."""
    document.part = document.part and document.part.replace("\0", " ")
    text = document.text
    if len(text) * _MOST_BYTES_PER_CHARACTER > MAX_TEXT_BYTES and len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise too_large(MAX_TEXT_BYTES)


def _modified(path: str) -> datetime | None:
    seconds = os.stat(path).st_mtime
    with suppress(OverflowError, ValueError, OSError):  # A damaged disk can hold any date.
        return datetime.fromtimestamp(seconds, UTC)
    return None
