"""Finds candidates by meaning, from the bit rows of a query's strongest cells."""

import numpy as np

from peafly.arrays import I64, Bits
from peafly.kernels.counting import VECTOR_COLUMNS, VECTOR_WORDS, at_least, count_in, count_rows, plane_words
from peafly.kernels.heap import offer
from peafly.kernels.sections import (
    CELL_ROWS,
    DOCUMENT_BITS,
    PASSAGE_DOCUMENTS,
    PASSAGES,
    ROW_WORDS,
    Segments,
    fields_of,
    has,
    intact,
    segment_count,
    tie_break,
    u16_column,
)
from peafly.machine.loader import kernel
from peafly.machine.primitives import lane_mask, store_lanes, trailing_zeros, view

SCAN_VECTORS = 64


@kernel
def scan_cells(index: Segments, allowed: Bits, cells: I64, rows: I64, planes: Bits, heap: I64) -> None:
    """Keeps the allowed documents whose best passage has most of the `cells`, ranked `count << 32 | tie break`."""
    found, planes, depth = planes[:VECTOR_WORDS], planes[VECTOR_WORDS:], plane_words(len(cells))
    for segment in range(segment_count(index)):
        fields = fields_of(index, segment)
        passages, documents = fields[PASSAGES], u16_column(index, fields, PASSAGE_DOCUMENTS)
        for at in range(len(cells)):
            rows[at] = cells[at] * fields[ROW_WORDS]
            intact(index, fields[CELL_ROWS] + 8 * rows[at], 8 * fields[ROW_WORDS])
        current = rank = 0
        for first in range(0, passages, SCAN_VECTORS * VECTOR_COLUMNS):
            vectors = min(SCAN_VECTORS, (passages - first + VECTOR_COLUMNS - 1) // VECTOR_COLUMNS)
            count_rows(view(index.data, fields[CELL_ROWS] + first // 8, np.uint64), rows, vectors, planes)
            for vector in range(vectors):
                base, counts = first + vector * VECTOR_COLUMNS, planes[vector * depth :]
                close = at_least(counts, depth, max(heap[0] >> 32, 1))
                store_lanes(found, 0, close)
                words = lane_mask(close)
                while words:
                    word = trailing_zeros(words)
                    words, columns = words & words - 1, found[word]
                    while columns:
                        column = word * 64 + trailing_zeros(columns)
                        columns &= columns - 1
                        document = documents[min(base + column, passages - 1)]
                        number = segment << DOCUMENT_BITS | document
                        if base + column < passages and has(allowed, number):
                            # A document's passages are neighbours, so it is offered once, when they end.
                            if number != current:
                                offer(heap, rank, current)
                                current, rank = number, 0
                            rank = max(rank, count_in(counts, depth, column) << 32 | tie_break(index, fields, document))
        offer(heap, rank, current)
