"""64-bit hashes of words and keys, and checksums of stored pages."""

import numpy as np

from peafly.arrays import I64, U32, Bytes
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import Lanes, lane_mask, lane_sum, load_lanes, shift_right, splat, trailing_zeros, view

# Odd, with well-mixed bits: the fractions of the golden ratio and of the square root of three.
MULTIPLIER = 0x9E3779B97F4A7C15 - 2**64
SECOND_MULTIPLIER = 0xBB67AE8584CAA73B - 2**64
HIGH_BITS = 0x8080808080808080 - 2**64
PAGE_BYTES = 4096
NEWLINE = 10


def mix(value: int) -> int:
    """Spreads every bit over the others. No two values give the same result."""
    value *= MULTIPLIER
    value = (value ^ shift_right(value, 32)) * SECOND_MULTIPLIER
    return value ^ shift_right(value, 29)


def mix_lanes(lanes: Lanes) -> Lanes:
    lanes *= MULTIPLIER
    lanes = (lanes ^ (lanes >> 32)) * SECOND_MULTIPLIER
    return lanes ^ (lanes >> 29)


def load_eight(text: Bytes, at: int) -> int:
    return view(text, at, np.int64)[0]


def lower_eight(eight: int) -> int:
    """Sets the lower-case bit in each ASCII byte."""
    return eight | shift_right(~eight & HIGH_BITS, 2)


def hash_bytes(text: Bytes, start: int, length: int, ignore_case: bool) -> int:
    state = 0
    while True:
        eight = load_eight(text, start)
        if ignore_case:
            eight = lower_eight(eight)
        if length <= 8:
            return mix(state ^ (eight & shift_right(-1, 64 - 8 * length)) if length else state)
        state = mix(state ^ eight)
        start += 8
        length -= 8


def hash_term(text: Bytes, start: int, length: int) -> int:
    """Never 0, which stands for no term."""
    return hash_bytes(text, start, length, False) or 1


@brief_kernel
def hash_lines(text: Bytes, hashes: I64, starts: U32) -> None:
    """Hashes the first `len(hashes)` lines, and notes where each starts and the last ends."""
    at = 0
    for line in range(len(hashes)):
        starts[line] = start = at
        while not lane_mask(load_lanes(text, at) == NEWLINE):
            at += 64
        at += trailing_zeros(lane_mask(load_lanes(text, at) == NEWLINE))
        hashes[line] = hash_term(text, start, at - start)
        at += 1
    starts[len(hashes)] = at


def page_checksum(data: Bytes, page: int) -> int:
    """32 bits, never 0."""
    words = view(data, page * PAGE_BYTES, np.uint64)
    state = splat(SECOND_MULTIPLIER, np.uint64)
    for word in range(0, PAGE_BYTES // 8, 8):
        state = (state ^ load_lanes(words, word)) * MULTIPLIER
        state ^= state >> 32
    return shift_right(mix(lane_sum(state)), 32) | 1


@kernel
def checksum_pages(data: Bytes, checksums: U32) -> None:
    for page in range(len(checksums)):
        checksums[page] = page_checksum(data, page)
