"""What readers produce and the index stores."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Numbering = Literal["lines", "pages"]

MAX_TEXT_BYTES = 512 * 2**20
COMPRESSIONS = ("gz", "bz2", "xz", "zst")
"""The extensions that may follow a file's own."""


@dataclass(slots=True)
class Document:
    """One searchable text. Adding another with the same `location` and `part` replaces it."""

    location: str
    """An absolute path, a URL, or any other name."""
    title: str = ""
    text: str = ""
    """A blank line ends a paragraph."""
    part: str | None = None
    """Tells apart the documents at one location, such as the messages of a mailbox."""
    date: datetime | None = None
    """A date without a time zone is local time."""
    numbering: Numbering | None = "lines"
    """What a hit can point to: lines (ended by "\\n"), pages (ended by "\\f"), or neither."""
    sender: str = ""
    recipients: str = ""
