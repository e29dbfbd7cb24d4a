"""Pair sketches of passages, and the pair vectors that read them."""

import functools

import numpy as np

from peafly.arrays import I64, Bits, aligned
from peafly.kernels.counting import MOST_PLANES, VECTOR_WORDS
from peafly.kernels.reading import LONGEST_PASSAGE
from peafly.kernels.sketch import SKETCH_WORDS, sketch_passages, write_pair_vectors
from peafly.text.batch import Batch, hash_terms


@functools.cache
def feature_seeds() -> Bits:
    """Part of the stored format: other seeds would make every stored sketch unreadable."""
    names = b"".join(b"pair sketch %d\n" % number for number in range(2 * SKETCH_WORDS))
    return hash_terms(names, 2 * SKETCH_WORDS)[0].view(np.uint64)


def sketch(batch: Batch, stretches: I64) -> Bits:
    sketches = np.empty((len(stretches), SKETCH_WORDS), np.uint64)
    pairs = aligned((LONGEST_PASSAGE + 1) * SKETCH_WORDS, np.uint64)
    rows = np.arange(LONGEST_PASSAGE) * SKETCH_WORDS
    planes = aligned(MOST_PLANES * VECTOR_WORDS, np.uint64)
    sketch_passages(batch.tokens, stretches, batch.stems, feature_seeds(), pairs, rows, planes, sketches)
    return sketches


def pair_vectors(lefts: I64, rights: I64) -> Bits:
    vectors = np.empty((len(lefts), SKETCH_WORDS), np.uint64)
    write_pair_vectors(lefts, rights, feature_seeds(), vectors)
    return vectors
