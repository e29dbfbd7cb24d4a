"""Puts a pod on disk: compressed, and whole or not at all."""

import os
import struct
import tempfile
from collections.abc import Iterable

import zstandard

from peafly.formats.compressed import FREE_INFLATION_BYTES, MAX_INFLATION

LEVEL = 9
"""A seventh smaller than zstd's default, and still faster than most networks."""

_SKIPPABLE_FRAME = 0x184D2A50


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
