"""Bytes to documents."""

from collections.abc import Iterator

from peafly.document import Document
from peafly.formats.unreadable import Unreadable

__all__ = ["Unreadable", "read_bytes", "read_file"]


def read_file(path: str) -> Iterator[Document]:
    """Yield the documents in a file. If only a part is unreadable, raise after yielding the rest."""
    with open(path, "rb") as file:
        yield from read_bytes(file.read(), path)


def read_bytes(data: bytes, location: str, content_type: str | None = None) -> Iterator[Document]:
    """Yield the documents in `data`, as `read_file` does."""
    if location.lower().endswith((".html", ".htm")) or "html" in (content_type or ""):
        from peafly.formats.html import read_page

        yield read_page(data, location, None).document
    elif b"\0" in data:
        raise Unreadable("binary file")
    else:
        yield Document(location, "", data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
