"""Compares binary hashes: one against one by popcount, and one against all through a bit row per cell."""

from peafly.arrays import I32, I64, Bits
from peafly.kernels.counting import VECTOR_COLUMNS, VECTOR_WORDS, at_least, count_in, count_rows, plane_words
from peafly.kernels.heap import offer
from peafly.machine.loader import kernel
from peafly.machine.primitives import lane_mask, popcount, shift_right, store_lanes, trailing_zeros

TILE_VECTORS = 16
TILE_WORDS = TILE_VECTORS * VECTOR_WORDS
TILE_HASHES = TILE_VECTORS * VECTOR_COLUMNS
"""`HashIndex` scans this many hashes at a time, so that a batch of queries finds them in the cache."""
ROW_BITS = 40
FARTHEST = 1 << 20


def overlap(first: Bits, second: Bits, words: int) -> int:
    shared = 0
    for word in range(words):
        shared += popcount(first[word] & second[word])
    return shared


def transpose_square(square: Bits) -> None:
    """Transposes 64 by 64 bits in place, by swapping ever smaller corners."""
    width, mask = 32, 0xFFFFFFFF
    while width:
        for block in range(0, 64, 2 * width):
            for row in range(block, block + width):
                swapped = (shift_right(square[row], width) ^ square[row + width]) & mask
                square[row] ^= swapped << width
                square[row + width] ^= swapped
        width >>= 1
        mask ^= mask << width


@kernel
def write_cell_rows(hashes: Bits, hash_words: int, cells: int, square: Bits, cell_rows: Bits) -> None:
    """Turns the first `cells` cells of `hashes`, [count, hash_words], into `cell_rows`, [cells, row words]."""
    count, row_words = len(hashes) // hash_words, len(cell_rows) // cells
    for first in range(0, count, 64):
        for word in range(cells // 64):
            for row in range(64):
                square[row] = hashes[(first + row) * hash_words + word] if first + row < count else 0
            transpose_square(square)
            for row in range(64):
                cell_rows[(word * 64 + row) * row_words + first // 64] = square[row]


@kernel
def find_nearest(
    tiles: Bits, weights: I32, numbers: I64, queries: Bits, hash_words: int, rows: I64, planes: Bits, heaps: I64
) -> None:
    """Keeps the nearest hashes to each query in its heap, the lower number first among equals.

    `tiles` is [tiles, cells, TILE_WORDS], sorted by `weights`, the bits set in each hash. The distance
    is weight + the query's weight - 2 * overlap, so a vector's first hash tells the least overlap of use.
    """
    query_count = len(queries) // hash_words
    heap_size = len(heaps) // query_count
    found, planes = planes[:VECTOR_WORDS], planes[VECTOR_WORDS:]
    for first in range(0, len(weights), TILE_HASHES):
        tile = tiles[first * hash_words :]
        vectors = min(TILE_VECTORS, (len(weights) - first + VECTOR_COLUMNS - 1) // VECTOR_COLUMNS)
        for query in range(query_count):
            heap = heaps[query * heap_size : (query + 1) * heap_size]
            weight = 0
            for word in range(hash_words):
                cells = queries[query * hash_words + word]
                while cells:
                    rows[weight] = (word * 64 + trailing_zeros(cells)) * TILE_WORDS
                    weight += 1
                    cells &= cells - 1
            count_rows(tile, rows[:weight], vectors, planes)
            depth = plane_words(weight)
            for vector in range(vectors):
                base, counts = first + vector * VECTOR_COLUMNS, planes[vector * depth :]
                worst = FARTHEST - (heap[0] >> ROW_BITS)
                close = at_least(counts, depth, (weight + weights[base] - worst + 1) >> 1)
                if not lane_mask(close):
                    continue
                store_lanes(found, 0, close)
                for word in range(VECTOR_WORDS):
                    columns = found[word]
                    while columns:
                        column = word * 64 + trailing_zeros(columns)
                        columns &= columns - 1
                        if base + column < len(weights):
                            distance = weight + weights[base + column] - 2 * count_in(counts, depth, column)
                            number = numbers[base + column]
                            offer(heap, ((FARTHEST - distance + 1) << ROW_BITS) - 1 - number, number)
