"""The terms of a query in one snapshot: their weights, and the documents that score highest by BM25."""

import math
from dataclasses import dataclass

import numpy as np

from peafly.arrays import F64, I64, Bits
from peafly.kernels import bm25
from peafly.kernels.dictionary import find_terms
from peafly.kernels.pruning import rank_documents
from peafly.kernels.sections import copy_tie_breaks
from peafly.search.workspace import workspace
from peafly.segment.lengths import LEAST_LENGTHS, LEAST_PASSAGE_LENGTHS
from peafly.store.snapshot import Snapshot

# Tuned with scripts/bench_ranking.py.
K1, B = 1.2, 0.65
TITLE_BOOST = 1.0
"""A word in the title or file name counts as this many more occurrences, however long the document."""
PASSAGE_SHARE = 0.6
"""The best passage's share of a score. The whole document has the rest."""


@dataclass(slots=True)
class WordScores:
    """For each of some documents, in BM25's units."""

    whole: F64
    passage: F64
    covered: F64
    """The most weight of terms that one passage holds, however often."""
    named: F64
    """From 0 to 1: how nearly the title or the file name is the query."""
    best_passages: I64

    @property
    def total(self) -> F64:
        return self.whole + PASSAGE_SHARE * (self.passage - self.whole)


def _model(snapshot: Snapshot) -> tuple[bm25.Model, int]:
    """And the most passages in one document."""
    length = extra_heads = longest = 0
    for one in snapshot.placed:
        arrays = one.segment.arrays
        counts = np.diff(arrays["first_passages"])
        several = np.flatnonzero((counts > 1) & one.live)
        length += int(arrays["lengths"].sum(dtype=np.int64, where=True if one.live.all() else one.live))
        heads = arrays["passage_positions"][arrays["first_passages"][several]]
        extra_heads += int(heads @ (counts[several].astype(np.int64) - 1))
        longest = max(longest, int(counts.max()))
    document_slope = B * snapshot.document_count / max(length, 1)
    passage_slope = B * snapshot.passage_count / max(length + extra_heads, 1)
    codes = np.arange(bm25.CODES)[:, None]
    counts, in_head = (codes >> 1) + 1, codes & 1
    whole, passage = (
        bm25.saturation(counts, in_head, 1 - B + slope * lengths, K1, TITLE_BOOST)  # type: ignore[arg-type]
        for slope, lengths in ((document_slope, LEAST_LENGTHS), (passage_slope, LEAST_PASSAGE_LENGTHS))
    )
    impacts = np.array((whole + PASSAGE_SHARE * (passage - whole)) * bm25.IMPACT_UNITS + 1, np.int16)
    impacts[-1] = bm25.IMPACT_UNITS  # the last code stands for all higher ones
    top_impacts = impacts.max(axis=1)
    model = bm25.Model(K1, TITLE_BOOST, 1 - B, document_slope, passage_slope, PASSAGE_SHARE, impacts, top_impacts)
    return model, longest


def look_up(snapshot: Snapshot, hashes: list[int] | I64) -> tuple[I64, list[int], list[int]]:
    """Each term's entry in each segment, how many documents hold it, and how often it occurs."""
    entries, frequencies = np.empty((len(snapshot.placed), len(hashes)), np.int64), np.empty((2, len(hashes)), np.int64)
    find_terms(snapshot.arrays, snapshot.live, np.array(hashes, np.int64), workspace.cursors(1), entries, frequencies)
    documents, occurrences = frequencies.tolist()
    return entries, documents, occurrences


def rarity(frequency: int, documents: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (documents - frequency + 0.5) / (frequency + 0.5))


def burstiness(frequency: int, occurrences: int, documents: int) -> float:
    """Residual IDF. A word that names a subject crowds into fewer documents than chance would spread it over."""
    return math.log((1 - documents * math.expm1(-occurrences / documents)) / (frequency + 1))


def tie_breaks(snapshot: Snapshot, documents: I64) -> I64:
    """Of documents with equal scores, the one that has more here comes first."""
    ties = np.empty(len(documents), np.int64)
    copy_tie_breaks(snapshot.arrays, documents, ties)
    return ties


class Terms:
    """`factors` has each term's hash, and how much it counts before its rarity does."""

    def __init__(self, snapshot: Snapshot, factors: dict[int, float]) -> None:
        self.snapshot, self.hashes = snapshot, list(factors)
        entries, self.frequencies, occurrences = look_up(snapshot, self.hashes)
        documents = snapshot.document_count
        self.weights = [
            factor * (rarity(frequency, documents) + max(burstiness(frequency, count, documents), 0))
            for factor, frequency, count in zip(factors.values(), self.frequencies, occurrences, strict=True)
        ]
        per_weight = (bm25.WEIGHT_UNITS - len(factors)) / (sum(self.weights) or 1)
        self._score_unit = (K1 + 1) / (per_weight * bm25.IMPACT_UNITS)
        self._model, longest = snapshot.remembered("bm25", lambda: _model(snapshot))
        units = np.array([int(weight * per_weight) + 1 for weight in self.weights], np.int64)
        cursors, passage_scores = workspace.cursors(len(factors)), np.empty(2 * longest, np.float64)
        self.arrays = bm25.Terms(entries, units, (-units).argsort(kind="stable"), cursors, passage_scores)

    def best(self, allowed: Bits, count: int) -> tuple[I64, F64]:
        """The allowed documents of highest score, best first, and their scores."""
        heap, rests = np.zeros((count, 2), np.int64), np.empty(len(self.hashes) + 1, np.int64)
        found = rank_documents(
            self.snapshot.arrays,
            allowed,
            self.arrays,
            self._model,
            rests,
            workspace.bounds,
            workspace.contenders,
            heap,
        )
        return heap[:found, 1].copy(), (heap[:found, 0] >> 32) * self._score_unit

    def score(self, documents: I64) -> WordScores:
        """`documents` ascend."""
        scores, passages = np.empty((4, len(documents))), np.empty(len(documents), np.int64)
        bm25.score_documents(self.snapshot.arrays, documents, self.arrays, self._model, scores, passages)
        scores[:3] *= self._score_unit
        return WordScores(scores[0], scores[1], scores[2] / (K1 + 1), scores[3], passages)
