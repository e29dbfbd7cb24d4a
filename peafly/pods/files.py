"""A pod on disk: compressed, and written whole or not at all."""

import bz2
import gzip
import lzma
import os
import struct
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader, FileIO
from typing import IO, Any

import zstandard

from peafly.formats.compressed import (
    FREE_INFLATION_BYTES,
    MAX_INFLATION,
    _BlockStream,
    _bounded,
    _inflate_zstd,
)
from peafly.formats.content import blocks_of

LEVEL = 9
"""A seventh smaller than zstd's default, and still faster than most networks."""

_SKIPPABLE_FRAME = 0x184D2A50
_BUFFER_BYTES = 2**20
_INFLATERS: dict[bytes, Callable[[Any], Iterator[bytes]]] = {
    zstandard.FRAME_HEADER: _inflate_zstd,
    b"\x1f\x8b": lambda file: blocks_of(gzip.GzipFile(fileobj=file)),
    b"BZh": lambda file: blocks_of(bz2.BZ2File(file)),
    b"\xfd7zXZ": lambda file: blocks_of(lzma.LZMAFile(file)),  # noqa: SIM115
}


@contextmanager
def open_inflated(path: str) -> Iterator[IO[bytes]]:
    """The file's bytes, through the decompressor that they call for, if any."""
    with BufferedReader(FileIO(path), _BUFFER_BYTES) as file:
        start = file.peek()
        limit = max(FREE_INFLATION_BYTES, MAX_INFLATION * os.fstat(file.fileno()).st_size)
        inflate = next((inflate for mark, inflate in _INFLATERS.items() if start.startswith(mark)), None)
        yield BufferedReader(_BlockStream(_bounded(inflate(file), limit)), _BUFFER_BYTES) if inflate else file


def write_compressed(path: str, lines: Iterable[bytes]) -> None:
    with tempfile.TemporaryDirectory(prefix=".pod-", dir=os.path.dirname(path)) as folder:
        with open(os.path.join(folder, "unfinished"), "wb") as file:
            compressor = zstandard.ZstdCompressor(LEVEL, write_checksum=True)
            with compressor.stream_writer(file, closefd=False) as frame:
                size = sum(map(frame.write, lines))
            # A repetitive log can shrink so far that the importer would take it for a bomb.
            if size > FREE_INFLATION_BYTES and (missing := size // MAX_INFLATION - file.tell()) >= 0:
                file.write(struct.pack("<II", _SKIPPABLE_FRAME, missing) + bytes(missing))
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)
