"""Reads hashes against a query's activations, and moves those activations toward other hashes."""

from typing import NamedTuple

import numpy as np

from peafly.arrays import I16, I32, I64, U16, Bits, Bytes
from peafly.kernels.counting import VECTOR_WORDS
from peafly.kernels.fly import HAND
from peafly.kernels.sections import (
    DOCUMENT_BITS,
    FIRST_PASSAGES,
    HASHES,
    MOST_DOCUMENTS,
    PASSAGE_BITS,
    Segments,
    fields_of,
    intact,
    u32_column,
)
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import (
    lane_mask,
    lane_popcount,
    lane_sum,
    lanes_where,
    load_lanes,
    popcount,
    prefetch,
    splat,
    store_lanes,
    view,
)

LEVEL_BITS = 6
SHARE_UNITS = 1 << 14
"""A share from -1 to 1, as an integer of 16 bits."""


class Levels(NamedTuple):
    """Activations, rounded to LEVEL_BITS. A hash reads as the sum of the levels of its active cells."""

    of_cells: Bytes
    planes: Bits
    """[LEVEL_BITS, hash words]: the same bit by bit, so that popcount can sum them."""


class Echo(NamedTuple):
    """An orthogonal wiring, as in `fly.wiring`."""

    samples: U16
    signs: I16
    dimensions: int
    """0 if the fly is wired in another way."""


def round_to_levels(activations: I32, levels: Levels) -> None:
    lowest = highest = activations[0]
    for cell in range(len(activations)):
        lowest, highest = min(lowest, activations[cell]), max(highest, activations[cell])
    scale = ((1 << LEVEL_BITS) - 1 << 32) // max(highest - lowest, 1)
    for cell in range(len(activations)):
        levels.of_cells[cell] = (activations[cell] - lowest) * scale + (1 << 31) >> 32
    words = len(activations) // 64
    for word in range(words):
        for plane in range(LEVEL_BITS):
            levels.planes[plane * words + word] = lane_mask(load_lanes(levels.of_cells, 64 * word) & 1 << plane)


def read_hash(cells: Bits, planes: Bits) -> int:
    words = len(planes) // LEVEL_BITS
    whole, sums = words - words % VECTOR_WORDS, splat(0, np.uint64)
    for word in range(0, whole, VECTOR_WORDS):
        for plane in range(LEVEL_BITS):
            sums += lane_popcount(load_lanes(cells, word) & load_lanes(planes, plane * words + word)) << plane
    total = lane_sum(sums)
    for word in range(whole, words):
        for plane in range(LEVEL_BITS):
            total += popcount(cells[word] & planes[plane * words + word]) << plane
    return total


def read_shares(shares: I16, levels: Levels) -> float:
    """What hashes read on average, if each cell is on in this share of them."""
    total = 0
    for cell in range(len(shares)):
        total += shares[cell] * levels.of_cells[cell]
    return total / SHARE_UNITS


@brief_kernel
def write_levels(activations: I32, levels: Levels) -> int:
    """Returns the sum of all levels."""
    round_to_levels(activations, levels)
    total = 0
    for cell in range(len(activations)):
        total += levels.of_cells[cell]
    return total


@brief_kernel
def read_hashes(hashes: Bits, planes: Bits, sums: I64) -> None:
    for at in range(len(sums)):
        sums[at] = read_hash(hashes[at * (len(planes) // LEVEL_BITS) :], planes)


@kernel
def read_documents(index: Segments, documents: I64, planes: Bits, passages: I64, sums: I64, hashes: Bits) -> None:
    """Finds each document's passage of highest read-out, with that read-out and its hash."""
    words = len(planes) // LEVEL_BITS
    for at in range(len(documents)):
        fields = fields_of(index, documents[at] >> DOCUMENT_BITS)
        firsts = u32_column(index, fields, FIRST_PASSAGES)[documents[at] & MOST_DOCUMENTS - 1 :]
        passages[at], sums[at] = firsts[0], firsts[1] - firsts[0]
        for word in range(0, words, VECTOR_WORDS):
            prefetch(index.data, fields[HASHES] + 8 * (words * firsts[0] + word))
    for at in range(len(documents)):
        segment, first, count = documents[at] >> DOCUMENT_BITS, passages[at], sums[at]
        start = fields_of(index, segment)[HASHES] + 8 * words * first
        stored, best, highest = view(index.data, start, np.uint64), 0, 0
        for passage in range(count if intact(index, start, 8 * words * count) else 0):
            total = read_hash(stored[passage * words :], planes)
            if total > highest:
                best, highest = passage, total
        passages[at], sums[at] = segment << PASSAGE_BITS | first + best, highest
        for word in range(words):
            hashes[at * words + word] = stored[best * words + word]


def add_hashes(hashes: Bits, rows: I64, shares: I64, sums: I16) -> None:
    """For each cell, the sum of the shares of those rows that have it on."""
    halves, width = view(hashes, 0, np.uint32), len(sums) // 32
    for half in range(width):
        total = splat(0, np.int16)
        for at in range(len(shares)):
            total += lanes_where(halves[rows[at] * width + half], np.int16) & shares[at]
        store_lanes(sums, 32 * half, total)


@brief_kernel
def count_cells(hashes: Bits, rows: I64, weights: I64, sums: I16) -> None:
    add_hashes(hashes, rows, weights, sums)


def transform_hands(hands: I32) -> None:
    """The Hadamard transform of each column of `hands`, [HAND, hands], shrunk so that no value grows."""
    step = len(hands) // HAND
    while step < len(hands):
        for first in range(0, len(hands), 2 * step):
            one, other = hands[first : first + step], hands[first + step :]
            for at in range(step):
                one[at], other[at] = one[at] + other[at] >> 1, one[at] - other[at] >> 1
        step *= 2


def run_echo(echo: Echo, cells: I32, scratch: I32) -> None:
    """Runs the cells back to the inputs and forward again, which drops what no text could give."""
    count = len(cells) // (2 * HAND)
    hands, inputs = scratch[: HAND * count], scratch[HAND * count :]
    for dimension in range(echo.dimensions):
        inputs[dimension] = 0
    for hand in range(count):
        for at in range(HAND):
            hands[at * count + hand] = cells[2 * (HAND * hand + at)] - cells[2 * (HAND * hand + at) + 1]
    transform_hands(hands)
    for hand in range(count):
        samples, signs = echo.samples[2 * HAND * HAND * hand :], echo.signs[2 * HAND * HAND * hand :]
        for at in range(HAND):
            inputs[samples[at]] += signs[at] * hands[at * count + hand]
    for hand in range(count):
        samples, signs = echo.samples[2 * HAND * HAND * hand :], echo.signs[2 * HAND * HAND * hand :]
        for at in range(HAND):
            hands[at * count + hand] = signs[at] * inputs[samples[at]]
    transform_hands(hands)
    for hand in range(count):
        for at in range(HAND):
            cells[2 * (HAND * hand + at)] = hands[at * count + hand]
            cells[2 * (HAND * hand + at) + 1] = -hands[at * count + hand]


def spread(values: I32) -> float:
    """The standard deviation, but never 0."""
    total = squares = 0
    for at in range(len(values)):
        total += values[at]
        squares += values[at] * values[at]
    return np.sqrt(max((squares - total / len(values) * total) / len(values), 1e-6))


def move_levels(levels: Levels, direction: I16, distance: float, echo: Echo, scratch: I32, moved: Levels) -> None:
    """Adds the direction, at `distance` times the levels' own length. `scratch` has 2 * cells + dimensions."""
    cells = len(direction)
    toward, own = scratch[:cells], scratch[cells : 2 * cells]
    for cell in range(cells):
        toward[cell] = direction[cell]
    if echo.dimensions:
        run_echo(echo, toward, scratch[cells:])
    for cell in range(cells):
        own[cell] = levels.of_cells[cell] << 8
    factor = distance * spread(own) / max(spread(toward), 1.0)
    for cell in range(cells):
        own[cell] += int(factor * toward[cell])
    round_to_levels(own, moved)
