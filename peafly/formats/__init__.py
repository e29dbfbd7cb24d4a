"""Bytes to documents. docs/formats.md lists the formats and the limits."""

import os
from collections.abc import Iterator
from io import BytesIO
from urllib.parse import unquote

from peafly.document import Document
from peafly.formats.content import Content, blocks_of
from peafly.formats.table import read_content
from peafly.formats.unreadable import PARTLY_READ, Unreadable

__all__ = ["PARTLY_READ", "Unreadable", "read_bytes", "read_file"]


def read_file(path: str) -> Iterator[Document]:
    """Yield the documents in a file: one, or one per message of a mailbox, read as they are asked for.

    Raises `Unreadable` if there is nothing to read, and lets `OSError` through. If only a part is lost
    (an attachment, a message, scanned pages), the rest is yielded first and the cause is `PARTLY_READ`:
    keep the documents, and report the error.
    """
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        yield from read_content(Content(blocks_of(file), size, path, os.path.basename(path)))


def read_bytes(data: bytes, location: str, content_type: str | None = None) -> Iterator[Document]:
    """Yield the documents in `data`, and raise, as `read_file` does.

    `content_type` is a Content-Type header, with or without a charset. The bytes overrule it.
    """
    path = unquote(location.partition("#")[0].partition("?")[0]) if "://" in location else location
    name = os.path.basename(path)
    yield from read_content(Content(blocks_of(BytesIO(data)), len(data), location, name, content_type))
