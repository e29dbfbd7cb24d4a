"""Knows the English words and names that spelling correction must leave alone."""

import functools
import zlib

import numpy as np

from peafly.arrays import U32
from peafly.shipped import shipped_file

FINGERPRINT = np.dtype("<u4")


def fingerprint(bare: str) -> int:
    return zlib.crc32(bare.encode(errors="replace"))


@functools.cache
def _sorted_fingerprints() -> U32:
    return np.fromfile(shipped_file("words"), FINGERPRINT)


def is_real_word(bare: str) -> bool:
    """`bare` is folded. About one non-word in 30,000 shares a word's fingerprint, and passes too."""
    known, wanted = _sorted_fingerprints(), np.uint32(fingerprint(bare))
    return wanted in known[known.searchsorted(wanted) :][:1]
