"""gzip, bzip2, xz and zstd around any other format, inflated as they are read."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from typing import Any

from peafly.document import Document
from peafly.formats.content import Content, blocks_of
from peafly.formats.table import read_content
from peafly.formats.unreadable import Unreadable

MAX_INFLATION = 500
# Up to this size any ratio is harmless, and small repetitive files do exceed it.
FREE_INFLATION_BYTES = 32 * 2**20
# zstd's decompressor has no limit on output, so it is fed this little: at most 32 MB can come out.
_ZSTD_STEP_BYTES = 1024
_SUFFIXES = ("gz", "bz2", "xz", "zst")


def read_gzip(content: Content) -> Iterator[Document]:
    return _read_inflated(content, blocks_of(gzip.GzipFile(fileobj=_as_file(content))))


def read_bzip2(content: Content) -> Iterator[Document]:
    return _read_inflated(content, blocks_of(bz2.BZ2File(_as_file(content))))


def read_xz(content: Content) -> Iterator[Document]:
    return _read_inflated(content, blocks_of(lzma.LZMAFile(_as_file(content))))


def read_zstd(content: Content) -> Iterator[Document]:
    return _read_inflated(content, _inflate_zstd(_as_file(content)))


def _read_inflated(content: Content, blocks: Iterator[bytes]) -> Iterator[Document]:
    name = content.name.rpartition(".")[0] if content.extension in _SUFFIXES else content.name
    bounded = _bounded(blocks, max(FREE_INFLATION_BYTES, MAX_INFLATION * content.size))
    return read_content(Content(bounded, content.size, content.location, name, depth=content.depth + 1))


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


def _inflate_zstd(file: io.BufferedReader) -> Iterator[bytes]:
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


def _as_file(content: Content) -> io.BufferedReader:
    return io.BufferedReader(_BlockStream(content.blocks))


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
