"""Sorts documents into 256 classes by length, so that a bound on a score is one look into a table."""

import numpy as np

from peafly.arrays import F64, U32, Bytes
from peafly.kernels.reading import SHORTEST_PASSAGE

CLASSES_EACH = 128
# The least length of each class: for documents of one passage, and for longer ones.
_SINGLE = np.floor(2 ** (np.arange(CLASSES_EACH) / 12))
_SEVERAL = np.floor(2 * SHORTEST_PASSAGE * 2 ** (np.arange(CLASSES_EACH) / 8))

LEAST_LENGTHS: F64 = np.concatenate((_SINGLE, _SEVERAL))
LEAST_PASSAGE_LENGTHS: F64 = np.concatenate((_SINGLE, np.full(CLASSES_EACH, SHORTEST_PASSAGE)))


def length_classes(lengths: U32, first_passages: U32) -> Bytes:
    single = np.searchsorted(_SINGLE, lengths, "right") - 1
    several = np.searchsorted(_SEVERAL, lengths, "right") - 1 + CLASSES_EACH
    return np.where(np.diff(first_passages) == 1, single, several).astype(np.uint8)
