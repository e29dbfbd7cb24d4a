"""Names for the array types that kernels take."""

from typing import Any, TypeAlias

import numpy as np

Bytes: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
I8: TypeAlias = np.ndarray[Any, np.dtype[np.int8]]
I16: TypeAlias = np.ndarray[Any, np.dtype[np.int16]]
U16: TypeAlias = np.ndarray[Any, np.dtype[np.uint16]]
I32: TypeAlias = np.ndarray[Any, np.dtype[np.int32]]
U32: TypeAlias = np.ndarray[Any, np.dtype[np.uint32]]
I64: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Bits: TypeAlias = np.ndarray[Any, np.dtype[np.uint64]]
F32: TypeAlias = np.ndarray[Any, np.dtype[np.float32]]
F64: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]

VECTOR_BYTES = 64
OVERREAD = 72
"""Kernels read text and bit rows a whole vector at a time, so up to this many bytes past the end."""


def padded(*parts: bytes, separator: bytes = b"") -> Bytes:
    """The parts joined, with room behind them for a kernel to read past the end."""
    return np.frombuffer(separator.join((*parts, bytes(OVERREAD))), np.uint8)


def aligned(count: int, dtype: type) -> np.ndarray:
    """Zeros that start on a cache line. A vector that straddles two takes twice as long to load."""
    room = np.zeros(count * np.dtype(dtype).itemsize + VECTOR_BYTES, np.uint8)
    start = -room.__array_interface__["data"][0] % VECTOR_BYTES
    return room[start : start - VECTOR_BYTES].view(dtype)


def distinct(groups: list[I64]) -> I64:
    """Ascending, of numbers that are not negative. `np.unique` hashes, and takes several times as long."""
    merged = np.concatenate([[-1], *groups])
    merged.sort()
    return merged[1:][merged[1:] != merged[:-1]]
