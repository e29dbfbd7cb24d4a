"""The text of a file or of standard input, read as a crawl would read it."""

import sys

from peafly.errors import InputError
from peafly.formats import Unreadable, read_bytes, read_file

STANDARD_INPUT = "-"


def text_of(name: str) -> str:
    piped = name == STANDARD_INPUT
    try:
        documents = read_bytes(sys.stdin.buffer.read(), name) if piped else read_file(name)
        return "\n\n".join(document.text for document in documents)
    except Unreadable as error:
        raise InputError(f"Cannot read {'standard input' if piped else name}: {error}.") from None
