"""Reads whole hashes against a query's activations."""

import numpy as np

from peafly.arrays import F32, F64, I16, I64, U16, Bits, Bytes
from peafly.kernels.hamming import overlap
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
from peafly.machine.primitives import lane_mask, load_lanes, prefetch, trailing_zeros, view

LEVEL_BITS = 6
"""A query's activations are read as this many planes of bits, so that popcount can sum them."""


def read_levels(cells: Bits, levels: Bits) -> int:
    """The sum of the levels of a hash's active cells. `levels` is [LEVEL_BITS, hash words]."""
    words, total = len(levels) // LEVEL_BITS, 0
    for plane in range(LEVEL_BITS):
        total += overlap(cells, levels[plane * words :], words) << plane
    return total


@brief_kernel
def write_levels(activations: F32, lowest: float, step: float, steps: Bytes, levels: Bits) -> None:
    """Rounds the activations to levels, `step` apart. `steps` has room for a byte for each."""
    for cell in range(len(activations)):
        steps[cell] = int((activations[cell] - lowest) / step + 0.5)
    for word in range(len(activations) // 64):
        for plane in range(LEVEL_BITS):
            levels[plane * len(activations) // 64 + word] = lane_mask(load_lanes(steps, 64 * word) & 1 << plane)


@brief_kernel
def read_hashes(hashes: Bits, levels: Bits, sums: F64) -> None:
    for at in range(len(sums)):
        sums[at] = read_levels(hashes[at * len(levels) // LEVEL_BITS :], levels)


@kernel
def find_closest_passages(index: Segments, documents: I64, levels: Bits, passages: I64) -> None:
    """Each document's passage with the highest read-out."""
    size = 8 * len(levels) // LEVEL_BITS
    for at in range(len(documents)):
        segment = documents[at] >> DOCUMENT_BITS
        fields = fields_of(index, segment)
        firsts = u32_column(index, fields, FIRST_PASSAGES)[documents[at] & MOST_DOCUMENTS - 1 :]
        passages[at] = segment << PASSAGE_BITS | firsts[0]
        for line in range(0, size, 64):
            prefetch(index.data, fields[HASHES] + size * firsts[0] + line)
        if firsts[1] - firsts[0] > 1 and intact(
            index, fields[HASHES] + size * firsts[0], size * (firsts[1] - firsts[0])
        ):
            best = 0
            for passage in range(firsts[0], firsts[1]):
                level = read_levels(view(index.data, fields[HASHES] + size * passage, np.uint64), levels)
                if level > best:
                    best = level
                    passages[at] = segment << PASSAGE_BITS | passage


@brief_kernel
def add_hashes(hashes: Bits, weights: F64, sums: F32) -> None:
    """Adds each hash's weight to its active cells."""
    words = len(sums) // 64
    for at in range(len(weights)):
        for word in range(words):
            cells = hashes[at * words + word]
            while cells:
                sums[64 * word + trailing_zeros(cells)] += weights[at]
                cells &= cells - 1


@brief_kernel
def echo(samples: U16, signs: I16, inputs: F32, cells: F32) -> None:
    """Runs the cells back to the zeroed `inputs` and forward again, which drops what no text could give."""
    fan_in = len(samples) // len(cells)
    for cell in range(len(cells)):
        for at in range(cell * fan_in, (cell + 1) * fan_in):
            inputs[samples[at]] += signs[at] * cells[cell]
    for cell in range(len(cells)):
        total = 0.0
        for at in range(cell * fan_in, (cell + 1) * fan_in):
            total += signs[at] * inputs[samples[at]]
        cells[cell] = total
