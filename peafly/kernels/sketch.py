"""The pair sketch: the signs of the summed pair vectors of a passage's neighbouring words.

A word has a left and a right feature, each 512 values of ±1 drawn from its stem's hash. A set bit
stands for -1, so the bilinear layer's product of two features is their XOR.
"""

import numpy as np

from peafly.arrays import I64, U32, Bits
from peafly.kernels.counting import VECTOR_WORDS, at_least, count_rows, plane_words
from peafly.kernels.hashing import MULTIPLIER, SECOND_MULTIPLIER
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import Lanes, as_lanes, load_lanes, popcount, store_lanes

SKETCH_WORDS = VECTOR_WORDS
SKETCH_BITS = 64 * SKETCH_WORDS


def feature(stem: int, seeds: Lanes) -> Lanes:
    """Mixes in lanes of 32 bits: few processors multiply wider ones in one step."""
    halves = as_lanes(seeds ^ stem, np.uint32) * MULTIPLIER
    halves = (halves ^ halves >> 16) * SECOND_MULTIPLIER
    return as_lanes(halves ^ halves >> 15, np.uint64)


def pair_vector(left: int, right: int, seeds: Bits) -> Lanes:
    """`seeds` has a vector for left features, then one for right features."""
    return feature(left, load_lanes(seeds, 0)) ^ feature(right, load_lanes(seeds, VECTOR_WORDS))


@kernel
def sketch_passages(
    tokens: U32, stretches: I64, stems: I64, seeds: Bits, pairs: Bits, rows: I64, planes: Bits, sketches: Bits
) -> None:
    """A bit is set where most of the passage's pair vectors have it. `stretches` is as in `fly.Texts`.

    `pairs` has room for the pair vectors of the longest passage, and `rows` lists where they start.
    """
    for passage in range(len(stretches) // 4):
        count = previous = 0
        for at in range(stretches[4 * passage + 2], stretches[4 * passage + 3]):
            stem, positioned = stems[tokens[at] >> 1], tokens[at] & 1
            store_lanes(pairs, count * VECTOR_WORDS, pair_vector(previous, stem, seeds))
            count += (previous != 0) & positioned
            previous ^= (previous ^ stem) & -positioned
        count_rows(pairs, rows[:count], 1, planes)
        store_lanes(sketches, passage * SKETCH_WORDS, at_least(planes, plane_words(count), count // 2 + 1))


@brief_kernel
def write_pair_vectors(lefts: I64, rights: I64, seeds: Bits, vectors: Bits) -> None:
    for pair in range(len(lefts)):
        store_lanes(vectors, pair * SKETCH_WORDS, pair_vector(lefts[pair], rights[pair], seeds))


@brief_kernel
def read_pairs(sketches: Bits, vectors: Bits, agreements: I64) -> None:
    """The dot product of each sketch with each pair vector, as ±1 values. `agreements` is [sketches, pairs]."""
    pairs = len(vectors) // SKETCH_WORDS
    for sketch in range(len(sketches) // SKETCH_WORDS):
        for pair in range(pairs):
            differing = 0
            for word in range(SKETCH_WORDS):
                differing += popcount(sketches[sketch * SKETCH_WORDS + word] ^ vectors[pair * SKETCH_WORDS + word])
            agreements[sketch * pairs + pair] = SKETCH_BITS - 2 * differing
