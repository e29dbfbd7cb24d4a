"""A bundle: named flat arrays and a JSON header in one checksummed run of bytes. Segments and flies are bundles.

    magic (8 bytes) | header length (8) | header | arrays | zeros to a whole page | a checksum for each page

Numbers are little-endian. A bundle holds data only, and is read in place.
"""

import json
from typing import Any

import numpy as np

from peafly.arrays import OVERREAD, U32, Bytes
from peafly.errors import DamageError
from peafly.kernels.hashing import PAGE_BYTES, checksum_pages

MAGIC = b"peafly\x00\x01"
HEADER_START = 16
CACHE_LINE = 64
LEAD = 16
"""LMDB starts a large value this far into a page. Arrays are placed to start on a cache line there."""
FEWEST_PAGES = 5
"""LMDB gives a value pages of its own only if it is this large, on systems with large pages."""
CHECKSUM_BYTES = 4
DTYPES = ("|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f4")


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _arrays_start(header_length: int) -> int:
    return _round_up(HEADER_START + header_length + LEAD, CACHE_LINE) - LEAD


def pack(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> Bytes:
    places: dict[str, tuple[str, int, tuple[int, ...]]] = {}
    size = 0
    for name, array in arrays.items():
        places[name] = (array.dtype.str, size, array.shape)
        size += _round_up(array.nbytes, CACHE_LINE)
    header = json.dumps({"facts": facts, "arrays": places}).encode()
    start = _arrays_start(len(header))
    end = max(_round_up(start + size + OVERREAD, PAGE_BYTES), FEWEST_PAGES * PAGE_BYTES)
    data = np.zeros(end + end // PAGE_BYTES * CHECKSUM_BYTES, np.uint8)
    opening = MAGIC + len(header).to_bytes(8, "little") + header
    data[: len(opening)] = np.frombuffer(opening, np.uint8)
    for name, array in arrays.items():
        at = start + places[name][1]
        data[at : at + array.nbytes] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    checksum_pages(data, data[end:].view(np.uint32))
    return data


class Bundle:
    """Opening one verifies its header. Its arrays are verified by whoever first reads them."""

    def __init__(self, data: Bytes) -> None:
        pages, rest = divmod(len(data), PAGE_BYTES + CHECKSUM_BYTES)
        if rest or not pages or data[: len(MAGIC)].tobytes() != MAGIC:
            raise DamageError("its start or its length is wrong")
        self.data = data
        self.checksums: U32 = data[pages * PAGE_BYTES :].view(np.uint32)
        length = int.from_bytes(data[len(MAGIC) : HEADER_START].tobytes(), "little")
        self.verify(0, HEADER_START + length)
        try:
            header = json.loads(data[HEADER_START : HEADER_START + length].tobytes())
            self.facts: dict[str, Any] = dict(header["facts"])
            self.offsets = {name: _arrays_start(length) + at for name, (_, at, _) in header["arrays"].items()}
            self.arrays: dict[str, np.ndarray] = {
                name: np.ndarray(shape, DTYPES[DTYPES.index(dtype)], data[:-OVERREAD], self.offsets[name])
                for name, (dtype, _, shape) in header["arrays"].items()
            }
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            raise DamageError("its header makes no sense") from error

    def verify(self, start: int = 0, length: int | None = None) -> None:
        """Checks the pages that hold these bytes, or all of them."""
        first = start // PAGE_BYTES
        last = len(self.checksums) if length is None else -(-(start + length) // PAGE_BYTES)
        expected = self.checksums[first:last]
        found = np.empty(len(expected), np.uint32)
        checksum_pages(self.data[first * PAGE_BYTES :], found)
        if last > len(self.checksums) or found.tobytes() != expected.tobytes():
            raise DamageError("a checksum does not match")

    def verified(self, name: str) -> np.ndarray:
        self.verify(self.offsets[name], self.arrays[name].nbytes)
        return self.arrays[name]
