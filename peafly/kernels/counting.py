"""Adds rows of bits, 512 columns at a time, with carry-save adders.

The counts are kept in planes: plane p holds bit p of the count of each of 512 columns.
"""

import numpy as np

from peafly.arrays import I64, Bits
from peafly.machine.primitives import Lanes, bit_length, load_lanes, prefetch, splat, store_lanes

VECTOR_WORDS = 8
VECTOR_COLUMNS = 512
MOST_PLANES = 16
GROUP = 8


def plane_words(row_count: int) -> int:
    """The words that the planes of one vector take."""
    return max(bit_length(row_count), 3) * VECTOR_WORDS


def add_three(first: Lanes, second: Lanes, third: Lanes) -> tuple[Lanes, Lanes]:
    """The sum bit and the carry."""
    either = first ^ second
    return either ^ third, first & second | either & third


def carry_into(planes: Bits, at: int, end: int, carry: Lanes) -> None:
    while at < end:
        plane = load_lanes(planes, at)
        store_lanes(planes, at, plane ^ carry)
        carry &= plane
        at += VECTOR_WORDS


def count_rows(bits: Bits, rows: I64, vectors: int, planes: Bits) -> None:
    """Counts the set bits in each column of the rows that start at words `rows` of `bits`."""
    depth = plane_words(len(rows))
    for at in range(0, vectors * depth, VECTOR_WORDS):
        store_lanes(planes, at, splat(0, np.uint64))
    grouped = len(rows) - len(rows) % GROUP
    for group in range(0, grouped, GROUP):
        now, coming = rows[group:], rows[min(group + GROUP, len(rows) - GROUP) :]
        for vector in range(vectors):
            column, at = bits[vector * VECTOR_WORDS :], vector * depth
            for row in range(GROUP):
                prefetch(column, coming[row])
            ones, twos_a = add_three(load_lanes(planes, at), load_lanes(column, now[0]), load_lanes(column, now[1]))
            ones, twos_b = add_three(ones, load_lanes(column, now[2]), load_lanes(column, now[3]))
            twos, fours_a = add_three(load_lanes(planes, at + VECTOR_WORDS), twos_a, twos_b)
            ones, twos_a = add_three(ones, load_lanes(column, now[4]), load_lanes(column, now[5]))
            ones, twos_b = add_three(ones, load_lanes(column, now[6]), load_lanes(column, now[7]))
            twos, fours_b = add_three(twos, twos_a, twos_b)
            fours, eights = add_three(load_lanes(planes, at + 2 * VECTOR_WORDS), fours_a, fours_b)
            store_lanes(planes, at, ones)
            store_lanes(planes, at + VECTOR_WORDS, twos)
            store_lanes(planes, at + 2 * VECTOR_WORDS, fours)
            carry_into(planes, at + 3 * VECTOR_WORDS, at + depth, eights)
    for row in range(grouped, len(rows)):
        for vector in range(vectors):
            lanes = load_lanes(bits, rows[row] + vector * VECTOR_WORDS)
            carry_into(planes, vector * depth, (vector + 1) * depth, lanes)


def at_least(planes: Bits, depth: int, threshold: int) -> Lanes:
    """The columns of one vector whose count reaches the threshold."""
    threshold = max(threshold, 0)
    reached = splat(-1 if threshold < 1 << depth // VECTOR_WORDS else 0, np.uint64)
    if threshold >> depth // VECTOR_WORDS:
        return reached
    for at in range(0, depth, VECTOR_WORDS):
        plane = load_lanes(planes, at)
        reached = plane & reached | (plane | reached) & (threshold & 1) - 1
        threshold >>= 1
    return reached


def count_in(planes: Bits, depth: int, column: int) -> int:
    count = 0
    for plane in range(depth // VECTOR_WORDS):
        count |= (planes[plane * VECTOR_WORDS + (column >> 6)] >> (column & 63) & 1) << plane
    return count
