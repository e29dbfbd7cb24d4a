"""A query's meaning: the fly's activations, and how strongly a passage's hash answers them."""

import numpy as np

from peafly.arrays import F32, I16, I64, Bits
from peafly.fly.model import Fly, Response
from peafly.kernels import meaning
from peafly.kernels.blending import Setting
from peafly.kernels.sections import HASHES, PASSAGE_BITS
from peafly.search.scanning import scan
from peafly.store.snapshot import Snapshot

SAMPLED_DOCUMENTS = 512
PRIOR_DOCUMENTS = 8
"""Keeps an index of a few documents from taking their subject for its background."""


def empty_levels(cells: int) -> meaning.Levels:
    return meaning.Levels(np.empty(cells, np.uint8), np.empty((meaning.LEVEL_BITS, cells // 64), np.uint64))


def _background(snapshot: Snapshot, fly: Fly) -> I16:
    """How often each cell is on in this index. The sample depends on neither crawl order nor location."""
    limit = min(SAMPLED_DOCUMENTS * 2**32 // snapshot.document_count, 2**32 - 1)
    passages, ties = [], []
    for place, one in enumerate(snapshot.placed):
        arrays = one.segment.arrays
        chosen = np.flatnonzero((arrays["tie_breaks"] <= limit) & one.live)
        middles = (arrays["first_passages"][chosen].astype(np.int64) + arrays["first_passages"][chosen + 1]) // 2
        passages.append(place << PASSAGE_BITS | middles)
        ties.append(arrays["tie_breaks"][chosen])
    sample = np.concatenate(passages)[np.concatenate(ties).argsort()[: 4 * SAMPLED_DOCUMENTS]]
    hashes = snapshot.passage_rows(HASHES, sample, fly.cells // 64)
    rows, counts = np.flatnonzero(hashes.any(axis=1)), np.empty(fly.cells, np.int16)
    meaning.count_cells(hashes, rows, np.ones_like(rows), counts)
    shares = (counts + PRIOR_DOCUMENTS * fly.active / fly.cells) / (len(rows) + PRIOR_DOCUMENTS)
    return np.rint(shares * meaning.SHARE_UNITS).astype(np.int16)


def _setting(snapshot: Snapshot, fly: Fly) -> Setting:
    echo = meaning.Echo(fly.arrays["samples"], fly.arrays["signs"], fly.dimensions if fly.is_orthogonal else 0)
    return Setting(_background(snapshot, fly), fly.active, echo)


class Reader:
    """Reads hashes against activations."""

    def __init__(self, activations: F32) -> None:
        self.levels = empty_levels(len(activations))
        self.mean_level = meaning.write_levels(activations.astype(np.int32), self.levels) / len(activations)

    def read(self, hashes: Bits) -> I64:
        sums = np.empty(len(hashes), np.int64)
        meaning.read_hashes(hashes, self.levels.planes, sums)
        return sums


class Meaning:
    def __init__(self, snapshot: Snapshot, fly: Fly, response: Response) -> None:
        self.snapshot, self.fly = snapshot, fly
        self._activations, self._own_hash = response.activations, response.own_hash
        self.reader = Reader(response.activations)
        self.chance = self.reader.mean_level * fly.active
        self.span = max(int(self.reader.read(response.own_hash)[0]) - self.chance, 1.0)
        """From what a random hash reads to what the query's own does. (read - chance) / span is about a cosine."""
        self.setting: Setting = snapshot.remembered("meaning", lambda: _setting(snapshot, fly))

    def nearest(self, allowed: Bits, count: int) -> I64:
        return scan(self.snapshot, self.fly, self._activations, allowed, count)

    def cosine(self, other: "Meaning") -> float:
        return (int(self.reader.read(other._own_hash)[0]) - self.chance) / self.span

    def closest_passages(self, documents: I64) -> tuple[I64, I64, Bits]:
        """With their read-outs and hashes."""
        passages, sums = np.empty(len(documents), np.int64), np.empty(len(documents), np.int64)
        hashes = np.empty((len(documents), self.fly.cells // 64), np.uint64)
        meaning.read_documents(self.snapshot.arrays, documents, self.reader.levels.planes, passages, sums, hashes)
        return passages, sums, hashes
