"""A pod that lies in a crawled folder. As text, it would repeat every document in it under its own name."""

from collections.abc import Iterator

from peafly.document import Document
from peafly.formats.content import Content
from peafly.formats.unreadable import POD, Unreadable


def refuse(content: Content) -> Iterator[Document]:
    raise Unreadable(POD)
