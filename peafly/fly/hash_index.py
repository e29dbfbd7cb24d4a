"""Exact Hamming search over hashes in memory."""

import numpy as np

from peafly.arrays import I32, I64, Bits, Bytes, aligned
from peafly.errors import InputError
from peafly.fly.model import MOST_CELLS
from peafly.kernels.counting import MOST_PLANES, VECTOR_WORDS
from peafly.kernels.hamming import (
    FARTHEST,
    ROW_BITS,
    TILE_HASHES,
    TILE_VECTORS,
    TILE_WORDS,
    find_nearest,
    write_cell_rows,
)

NOT_FOUND = np.iinfo(np.int32).max


def _as_words(hashes: Bytes) -> Bits:
    if hashes.shape[1] % 8:
        hashes = np.pad(hashes, ((0, 0), (0, -hashes.shape[1] % 8)))
    return np.ascontiguousarray(hashes).view(np.uint64)


def _checked(hashes: Bytes) -> Bytes:
    hashes = np.asarray(hashes)
    if hashes.dtype != np.uint8 or hashes.ndim != 2 or not 0 < hashes.shape[1] <= MOST_CELLS // 8:
        raise InputError(
            f"Hashes must be a uint8 array of shape [count, 1 to {MOST_CELLS // 8} bytes], as Fly.hash returns,"
            f" not {hashes.dtype} of shape {list(hashes.shape)}."
        )
    return hashes


class HashIndex:
    """Stores one bit row per cell, so that a search reads only the rows of the query's active cells."""

    def __init__(self, hashes: Bytes) -> None:
        hashes = _checked(hashes)
        self._width = hashes.shape[1]
        words = _as_words(hashes)
        weights = np.bitwise_count(words).sum(axis=1, dtype=np.int32)
        self._numbers = np.argsort(weights, kind="stable")
        self._weights = weights[self._numbers]
        cells = 64 * words.shape[1]
        self._tiles = aligned(-(-len(words) // TILE_HASHES) * cells * TILE_WORDS, np.uint64)
        for number, tile in enumerate(self._tiles.reshape(-1, cells * TILE_WORDS)):
            chosen = words[self._numbers[number * TILE_HASHES :][:TILE_HASHES]]
            write_cell_rows(chosen, words.shape[1], cells, np.empty(64, np.uint64), tile)

    def __len__(self) -> int:
        return len(self._weights)

    def nearest(self, queries: Bytes, k: int = 10) -> tuple[I32, I64]:
        """The distances and rows of the `k` nearest hashes to each query, nearest and then lowest row first.

        If there are fewer than `k` hashes, the rest have row -1 and the largest 32-bit distance.
        """
        queries = _checked(queries)
        if queries.shape[1] != self._width:
            raise InputError(f"The queries have {queries.shape[1]} bytes each, and the hashes {self._width}.")
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        words = _as_words(queries)
        heaps = np.zeros((len(words), k, 2), np.int64)
        if len(words):
            rows = np.empty(64 * words.shape[1], np.int64)
            planes = aligned((TILE_VECTORS * MOST_PLANES + 1) * VECTOR_WORDS, np.uint64)
            find_nearest(
                self._tiles, self._weights, self._numbers, words, words.shape[1], rows, planes, heaps.reshape(-1)
            )
        ranks = -np.sort(-heaps[:, :, 0], axis=1)
        distances = np.where(ranks > 0, FARTHEST - (ranks >> ROW_BITS), NOT_FOUND).astype(np.int32)
        return distances, np.where(ranks > 0, ~ranks & (1 << ROW_BITS) - 1, -1)
