"""Finds documents of about one length that have a passage worded alike, without comparing all with all.

The passages are sorted many times, each time by other bits of their sketches, and compared with their
neighbours. Close sketches agree on the leading bits of some order, and lie side by side in it.
"""

import numpy as np

from peafly.arrays import I64, Bits, distinct
from peafly.kernels.sketch import SKETCH_BITS, SKETCH_WORDS

ORDERS = 32
NEIGHBOURS = 2
FARTHEST = SKETCH_BITS * 3 // 10
"""Passages with three fifths of their word pairs in common differ in so many bits, unrelated ones in half.
Copies need that leeway: after a change they may be cut into passages at other places."""
BAND_RATIO = 1.25
"""Each order sorts first by bands of document length, with edges of its own, which keeps strangers apart."""
BAND_BITS = 8


def close_documents(sketches: Bits, documents: I64, lengths: I64, least_ratio: float) -> I64:
    """Sorted rows of two document numbers, the lower first. `documents` has the owner of each sketch."""
    own_lengths = lengths[documents]
    places = np.log(own_lengths) / np.log(BAND_RATIO)
    found = []
    for turn in range(ORDERS):
        bands = (places + turn / ORDERS).astype(np.uint64)
        bits = _bits_from(sketches, turn * SKETCH_BITS // ORDERS)
        order = _stable_order(bands << (64 - BAND_BITS) | bits >> BAND_BITS)
        in_order = own_lengths[order]
        for step in range(1, NEIGHBOURS + 1):
            ratios = in_order[:-step] / in_order[step:]
            alike = np.flatnonzero(np.minimum(ratios, 1 / ratios) >= least_ratio)
            pairs = np.stack((order[alike], order[alike + step]))
            distances = np.bitwise_count(np.bitwise_xor(*sketches.take(pairs, axis=0))).sum(1, np.int16)
            lower, higher = np.sort(documents[pairs[:, distances <= FARTHEST]], axis=0)
            found.append(distinct([(lower * len(lengths) + higher)[lower != higher]]))
    return np.column_stack(divmod(distinct(found), len(lengths)))


def _bits_from(sketches: Bits, first_bit: int) -> np.ndarray:
    word, shift = divmod(first_bit, 64)
    return sketches[:, word] << shift | sketches[:, (word + 1) % SKETCH_WORDS] >> (64 - shift)


def _stable_order(keys: Bits) -> I64:
    """Each key's last bits give way to its place: a plain sort is several times faster than `argsort`."""
    mask = np.uint64(2 ** len(keys).bit_length() - 1)
    return (np.sort(keys & ~mask | np.arange(len(keys), dtype=np.uint64)) & mask).view(np.int64)
