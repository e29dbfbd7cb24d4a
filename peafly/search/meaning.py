"""A query's meaning: the fly's activations, and how strongly a passage's hash answers them."""

import numpy as np

from peafly.arrays import F32, F64, I64, Bits
from peafly.fly.model import Fly, Response
from peafly.kernels import meaning
from peafly.kernels.sections import HASHES, PASSAGE_BITS
from peafly.search.scanning import scan
from peafly.store.snapshot import Snapshot

SAMPLED_DOCUMENTS = 512
PRIOR_DOCUMENTS = 8
"""Keeps an index of a few documents from taking their subject for its background."""


def unit(vector: F32) -> F32:
    return vector / max(float(vector @ vector) ** 0.5, 1e-9)


def sum_of_hashes(hashes: Bits, weights: F64) -> F32:
    sums = np.zeros(64 * hashes.shape[1], np.float32)
    meaning.add_hashes(hashes, weights, sums)
    return sums


def _background(snapshot: Snapshot, fly: Fly) -> F32:
    """How often each cell is on in this index. The sample depends on neither crawl order nor location."""
    limit = min(SAMPLED_DOCUMENTS * 2**32 // snapshot.document_count, 2**32 - 1)
    passages = []
    for place, one in enumerate(snapshot.placed):
        arrays = one.segment.arrays
        chosen = np.flatnonzero((arrays["tie_breaks"] <= limit) & one.live)[: 4 * SAMPLED_DOCUMENTS]
        middles = (arrays["first_passages"][chosen].astype(np.int64) + arrays["first_passages"][chosen + 1]) // 2
        passages.append(place << PASSAGE_BITS | middles)
    hashes = snapshot.passage_rows(HASHES, np.concatenate(passages), fly.cells // 64)
    prior = PRIOR_DOCUMENTS * fly.active / fly.cells
    return (sum_of_hashes(hashes, np.ones(len(hashes))) + prior) / (len(hashes) + PRIOR_DOCUMENTS)


class Reader:
    """Reads hashes against activations: the sum of the activations of a hash's active cells."""

    def __init__(self, activations: F32, active: int) -> None:
        self.activations = activations
        lowest, highest = float(activations.min()), float(activations.max())
        self._step = (highest - lowest) / (2**meaning.LEVEL_BITS - 1) or 1.0
        self._floor = lowest * active
        self.levels = np.empty((meaning.LEVEL_BITS, len(activations) // 64), np.uint64)
        meaning.write_levels(activations, lowest, self._step, np.empty(len(activations), np.uint8), self.levels)

    def read(self, hashes: Bits) -> F64:
        sums = np.empty(len(hashes))
        meaning.read_hashes(hashes, self.levels, sums)
        return sums * self._step + self._floor


class Meaning:
    def __init__(self, snapshot: Snapshot, fly: Fly, response: Response) -> None:
        self.snapshot, self.fly = snapshot, fly
        activations = response.activations
        self.reader = Reader(unit(activations - activations.mean()), fly.active)
        self.fullest = max(float(self.reader.read(response.own_hash)[0]), 1e-9)
        """What the query reads from its own hash. A read-out over this is about the cosine of two texts."""
        self._background = snapshot.remembered("background", lambda: _background(snapshot, fly))

    def nearest(self, allowed: Bits, count: int) -> I64:
        return scan(self.snapshot, self.fly, self.reader.activations, allowed, count)

    def closest_passages(self, documents: I64) -> tuple[I64, Bits]:
        """And their hashes."""
        passages = np.empty(len(documents), np.int64)
        meaning.find_closest_passages(self.snapshot.arrays, documents, self.reader.levels, passages)
        return passages, self.snapshot.passage_rows(HASHES, passages, self.fly.cells // 64)

    def above_background(self, reader: Reader, read: F64) -> F64:
        return read - float(reader.activations @ self._background)

    def moved_toward(self, hashes: Bits, weights: F64, distance: float) -> Reader:
        """The query's activations, moved toward a weighted sum of hashes."""
        direction = sum_of_hashes(hashes, weights)
        if self.fly.dimensions:
            inputs = np.zeros(self.fly.dimensions, np.float32)
            meaning.echo(self.fly.arrays["samples"], self.fly.arrays["signs"], inputs, direction)
        return Reader(self.reader.activations + np.float32(distance) * unit(direction), self.fly.active)
