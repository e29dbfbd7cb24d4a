"""Numbers in few bits: runs of bits, varints, and bit planes.

Up to 64 numbers are stored as planes: first bit 0 of each, then bit 1 of each, and so on. That takes
no more room than one number after another, and a plane unpacks in one vector instruction.
"""

import numpy as np

from peafly.arrays import I32, Bytes
from peafly.kernels.hashing import load_eight
from peafly.machine.primitives import Lanes, lane_mask, lanes_where, load_lanes, shift_right, splat, view

HALF = 32
"""Of a plane. Unpacked to 16 bits, so many numbers fill a vector."""


def read_bits(data: Bytes, at: int, width: int) -> int:
    return shift_right(load_eight(data, at >> 3), at & 7) & (1 << width) - 1


def write_bits(out: Bytes, at: int, pending: int, value: int, width: int) -> tuple[int, int]:
    """`pending` holds the bits of the unfinished byte. Returns both anew."""
    pending |= value << (at & 7)
    view(out, at >> 3, np.int64)[0] = pending
    return at + width, shift_right(pending, ((at & 7) + width) & ~7)


def read_varint(data: Bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value, shift = data[at] & 0x7F, 7
    while data[at] & 0x80:
        at += 1
        value |= (data[at] & 0x7F) << shift
        shift += 7
    return value, at + 1


def write_varint(out: Bytes, at: int, value: int) -> int:
    while value > 0x7F:
        out[at] = value | 0x80
        value >>= 7
        at += 1
    out[at] = value
    return at + 1


def write_planes(values: I32, count: int, planes: int, out: Bytes, at: int, pending: int) -> tuple[int, int]:
    if count == 1:
        return write_bits(out, at, pending, values[0], planes)
    for plane in range(planes):
        for first in range(0, count, HALF):
            bits = lane_mask(load_lanes(values, first) & 1 << plane)
            bits |= lane_mask(load_lanes(values, first + 16) & 1 << plane) << 16
            width = min(count - first, HALF)
            at, pending = write_bits(out, at, pending, bits & (1 << width) - 1, width)
    return at, pending


def read_plane(data: Bytes, at: int) -> int:
    """The bits past the plane's end are arbitrary."""
    return shift_right(load_eight(data, at >> 3), at & 7) | data[(at >> 3) + 8] << 56 << 8 - (at & 7)


def unpack_planes(data: Bytes, at: int, count: int, planes: int) -> tuple[Lanes, Lanes]:
    """The low 16 bits of `count` numbers from bit `at`, in two vectors. Planes of 64 start on a byte."""
    low = high = splat(0, np.uint16)
    if count == 2 * HALF:
        halves = view(data, at >> 3, np.uint32)
        for half in range(2 * planes - 2, -2, -2):
            low = low + low - lanes_where(halves[half], np.uint16)
            high = high + high - lanes_where(halves[half + 1], np.uint16)
        return low, high
    for plane in range(planes - 1, -1, -1):
        bits = read_plane(data, at + plane * count)
        low, high = low + low - lanes_where(bits, np.uint16), high + high - lanes_where(bits >> HALF, np.uint16)
    return low, high
