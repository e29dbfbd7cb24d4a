"""Candidates by meaning: a scan of every passage that reads only a few cells of each."""

import numpy as np

from peafly.arrays import F32, I64, Bits
from peafly.fly.model import Fly
from peafly.kernels.counting import MOST_PLANES, VECTOR_WORDS
from peafly.kernels.scanning import SCAN_VECTORS, scan_cells
from peafly.segment.build import scanned_cells
from peafly.store.snapshot import Snapshot

SCAN_CELLS, SCAN_CELLS_IF_LARGE, LARGE_PASSAGES = 64, 32, 200_000
"""The scan reads the rows of this many of the query's strongest cells."""


def scan(snapshot: Snapshot, fly: Fly, activations: F32, allowed: Bits, count: int) -> I64:
    """The allowed documents with a passage that has most of the strongest cells, in no order."""
    scanned = activations[: scanned_cells(fly)]
    most = SCAN_CELLS_IF_LARGE if snapshot.passage_count > LARGE_PASSAGES else SCAN_CELLS
    strongest = min(most if fly.dimensions else fly.active, len(scanned) // 2)
    cells = np.sort(scanned.argpartition(-strongest)[-strongest:])
    heap = np.zeros((count, 2), np.int64)
    planes = np.empty((SCAN_VECTORS * MOST_PLANES + 1) * VECTOR_WORDS, np.uint64)
    scan_cells(snapshot.arrays, allowed, cells, np.empty_like(cells), planes, heap)
    return heap[heap[:, 0] > 0, 1]
