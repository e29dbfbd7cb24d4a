"""gzip, bzip2, xz and zstd around any other format, inflated as they are read."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from peafly.document import Document
from peafly.formats.content import Content, blocks_of
from peafly.formats.table import COMPRESSED, read_content
from peafly.formats.unreadable import Unreadable

MAX_INFLATION = 500
# Up to this size any ratio is harmless, and small repetitive files do exceed it.
FREE_INFLATION_BYTES = 32 * 2**20
# zstd's decompressor has no limit on output, so it is fed this little: at most 32 MB can come out.
_ZSTD_STEP_BYTES = 1024
_BUFFER_BYTES = 2**17
_OPENERS: dict[bytes, Any] = {b"\x1f": gzip.open, b"B": bz2.open, b"\xfd": lzma.open}
"""By the first byte of the signature."""


def read(content: Content) -> Iterator[Document]:
    name = content.name.rpartition(".")[0] if content.extension in COMPRESSED.extensions.split() else content.name
    blocks = _inflate(_as_file(content.blocks), content.size)
    return read_content(Content(blocks, content.size, content.location, name, depth=content.depth + 1))


@contextmanager
def open_inflated(path: str) -> Iterator[io.BufferedReader[Any]]:
    """A file's bytes, through the decompressor that they call for, if any. Reading may raise `Unreadable`."""
    with io.BufferedReader(io.FileIO(path), _BUFFER_BYTES) as file:
        is_compressed = re.match(COMPRESSED.signature, file.peek())
        yield _as_file(_inflate(file, os.fstat(file.fileno()).st_size)) if is_compressed else file


def _inflate(file: io.BufferedReader[Any], size: int) -> Iterator[bytes]:
    opener = _OPENERS.get(file.peek()[:1])
    blocks = blocks_of(opener(file)) if opener else _inflate_zstd(file)
    return _bounded(blocks, max(FREE_INFLATION_BYTES, MAX_INFLATION * size))


def _bounded(blocks: Iterator[bytes], limit: int) -> Iterator[bytes]:
    total = 0
    try:
        for block in blocks:
            total += len(block)
            if total > limit:
                raise Unreadable("too large", f"it inflates more than {MAX_INFLATION} times")
            yield block
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        # gzip and bz2 report bad data as an OSError too, but without a number.
        if getattr(error, "errno", None):
            raise
        raise Unreadable("damaged", str(error)) from error


def _inflate_zstd(file: io.BufferedReader[Any]) -> Iterator[bytes]:
    """The library's own stream reader would take a truncated file for a whole one."""
    import zstandard

    frame = zstandard.ZstdDecompressor().decompressobj()
    try:
        while step := (frame.eof and frame.unused_data) or file.read(_ZSTD_STEP_BYTES):
            if frame.eof:
                frame = zstandard.ZstdDecompressor().decompressobj()
            if block := frame.decompress(step):
                yield block
    except zstandard.ZstdError as error:
        raise Unreadable("damaged", str(error)) from error
    if not frame.eof:
        raise Unreadable("damaged", "the compressed data is cut short")


def _as_file(blocks: Iterator[bytes]) -> io.BufferedReader[Any]:
    return io.BufferedReader(_BlockStream(blocks), _BUFFER_BYTES)


class _BlockStream(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._block.readinto(buffer):
            return count
        self._block = io.BytesIO(next(self._blocks, b""))
        return self._block.readinto(buffer)
