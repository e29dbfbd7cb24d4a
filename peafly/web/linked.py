"""Reads a download that is not a web page. Imports little, since it runs in a reader process."""

from peafly.document import Document
from peafly.formats import Unreadable, read_bytes
from peafly.web.records import Problem


def read_download(body: bytes, url: str, content_type: str | None) -> tuple[list[Document], Problem | None]:
    """The documents that could be read, and what kept the rest out."""
    documents = []
    try:
        for document in read_bytes(body, url, content_type):
            documents.append(document)
    except Unreadable as error:
        return documents, Problem(error.cause, error.detail)
    return documents, None
