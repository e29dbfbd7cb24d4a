"""What a reader is given: a stream of bytes, and the hints that came with it."""

import re
from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain

from peafly.document import MAX_TEXT_BYTES
from peafly.formats.decoding import decode
from peafly.formats.unreadable import too_large

SNIFF_BYTES = 4096
_BLOCK_BYTES = 2**17
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


def blocks_of(file: BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK_BYTES), b"")


class Content:
    """A file, a reply or an attachment. Its bytes can be consumed once; `head` can be looked at first."""

    def __init__(
        self,
        blocks: Iterator[bytes],
        size: int,
        location: str,
        name: str,
        content_type: str | None = None,
        depth: int = 0,
    ) -> None:
        """`size` is the size as stored, before inflation. `depth` counts the containers around it."""
        self.head = b""
        while len(self.head) < SNIFF_BYTES and (block := next(blocks, b"")):
            self.head += block
        self.blocks = chain([self.head], blocks)
        self.size = size
        self.location = location
        self.name = name
        self.depth = depth
        stem, _, extension = name.lower().rpartition(".")
        self.extension = extension if stem else ""
        self.media_type = (content_type or "").partition(";")[0].strip().lower()
        charset = _CHARSET.search(content_type or "")
        self.charset = charset[1] if charset else None

    def data(self, limit: int = MAX_TEXT_BYTES) -> bytes:
        if self.size > limit:
            raise too_large(limit)
        blocks, total = [], 0
        for block in self.blocks:
            blocks.append(block)
            total += len(block)
            if total > limit:
                raise too_large(limit)
        return b"".join(blocks)

    def text(self) -> str:
        """The bytes as text, with the lines of the file."""
        return plain_lines(decode(self.data(), self.charset))


def plain_lines(text: str) -> str:
    """End each line with "\\n" alone, and drop the controls that mean something else downstream."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
        # Among proper line ends, a stray carriage return does not start a line for grep or an editor.
        text = text.replace("\r", "\n" if text.count("\r") > text.count("\n") else " ")
    if "\x1b" in text:  # A colour code ends in a letter, which would join the word after it.
        text = _COLOUR.sub("", text)
    return text.replace("\f", " ").replace("\0", " ")
