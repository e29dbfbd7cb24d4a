"""Hybrid ranking: words, meaning, word order, feedback and neighbours. docs/ranking.md explains each step."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from peafly.arrays import F64, I64, Bits
from peafly.fly.model import Fly
from peafly.kernels.hamming import count_overlaps
from peafly.kernels.sections import SKETCHES
from peafly.kernels.sketch import SKETCH_BITS, SKETCH_WORDS, read_pairs
from peafly.query.words import Word
from peafly.search.meaning import Meaning
from peafly.search.terms import Terms, look_up, rarity, tie_breaks
from peafly.segment.sketches import pair_vectors

# All tuned with scripts/bench_ranking.py. A pair is the two ends of a ramp from 0 to 1.
WORD_CANDIDATES, MEANING_CANDIDATES = 50, 50
RARITY_POWER = 0.5
"""The fly hears each word of a query times its rarity to this power."""
KNOWN_SHARE, KNOWN_LETTERS = (0.6, 0.8), 4
EXACTNESS, EXACT_MEANING = (1.0, 1.4), 0.25
"""When one document answers the words this well, meaning keeps only this much of its weight."""
FIRST_MEANING, FINAL_MEANING = 0.7, 1.1
ORDER, ORDER_NOISE, MOST_PAIRS = 0.1, 1.0, 32
POOL = 50
FEEDBACK, FEEDBACK_DOCUMENTS, FEEDBACK_SHARPNESS = 0.7, 5, 4
NEIGHBOURS, SMOOTHING = 8, 0.3
LIFT, LIFTED, LIFT_AGAINST, SHORT_QUERY = 10, 3, 10, (3, 6)
LEAST_COSINE = 0.2
"""A document with none of the query's words is a hit only if it is this close in meaning."""
HAIR = 1e-6


@dataclass(slots=True)
class Scores:
    """For each of some documents."""

    documents: I64
    total: F64
    """0 for one that is no hit."""
    parts: dict[str, F64]
    by_meaning: np.ndarray | None


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)


def _scaled(scores: F64) -> F64:
    return np.maximum(scores, 0) / max(scores.max(), 1e-9)


def _is_known(word: str, opening: str) -> bool:
    """A fly cuts a word that it never met, or random letters, into crumbs."""
    return len(opening) >= min(len(word), KNOWN_LETTERS) and 2 * len(opening) > len(word)


class Ranker:
    """Ranks by `terms`, and by what the fly makes of `words`, where it knows enough of them."""

    def __init__(self, terms: Terms, words: list[Word], fly: Fly, only_meaning: bool = False) -> None:
        self._terms, self._words, self._only_meaning = terms, words, only_meaning
        self._snapshot = snapshot = terms.snapshot
        frequencies = look_up(snapshot, [word.term for word in words])[1]
        self._rarities = [rarity(frequency, snapshot.document_count) for frequency in frequencies]
        bare = [word.bare for word in words]
        response = fly.respond(bare, [weight**RARITY_POWER for weight in self._rarities])
        known = sum(map(_is_known, bare, response.openings))
        self._known = _ramp(known / max(len(words), 1), KNOWN_SHARE)
        # A classic fly sees only shared pieces, which says little of a text without the words.
        self._finds_alone = self._known > 0 and (fly.dimensions > 0 or only_meaning)
        is_heard = words and (self._known or only_meaning)
        self.meaning = Meaning(snapshot, fly, response) if is_heard else None

    def candidates(self, allowed: Bits, count: int) -> I64:
        """Ascending. At least `count` of each kind, where there are so many."""
        found = []
        if not self._only_meaning:
            found.append(self._terms.best(allowed, max(count, WORD_CANDIDATES))[0])
        if self.meaning:
            found.append(self.meaning.nearest(allowed, max(count, MEANING_CANDIDATES)))
        return distinct(found)

    def score(self, documents: I64) -> Scores:
        by_words = self._terms.score(documents)
        has_words = by_words.whole > 0
        if not self.meaning or not len(documents):
            total = _scaled(by_words.total) if len(documents) else by_words.total
            return Scores(documents, total, {"words": total}, np.zeros(len(documents), bool))
        meaning, known = self.meaning, self._known
        hashes = meaning.closest_passages(documents)[1]
        read = meaning.reader.read(hashes)
        cosines = np.where(hashes.any(axis=1), read / meaning.fullest, 0)
        is_hit = has_words | (cosines >= LEAST_COSINE) if self._finds_alone else has_words
        if self._only_meaning:
            total = np.maximum(cosines, HAIR) * is_hit
            return Scores(documents, total, {"meaning": total}, ~has_words)

        keys = -tie_breaks(self._snapshot, documents)

        def best(scores: F64, count: int) -> I64:
            return np.lexsort((keys, -scores))[:count]

        ideal = sum(self._terms.weights) or 1.0
        exact = _ramp((by_words.total + by_words.covered).max() / (2 * ideal), EXACTNESS)
        trust, loose = known * (1 - exact * (1 - EXACT_MEANING)), known * (1 - exact)
        words = _scaled(by_words.total + known * by_words.covered)
        order = ORDER * words * self._word_order(by_words.best_passages)
        nearness = _scaled(meaning.above_background(meaning.reader, read))
        parts = {"words": words, "order": order, "meaning": trust * FINAL_MEANING * nearness}
        total = words + order + trust * FIRST_MEANING * nearness

        # Feedback: what sets the best few apart from the rest of the pool.
        pool = best(total, POOL)
        few = pool[:FEEDBACK_DOCUMENTS]
        shares = _scaled(total[few] + HAIR) ** FEEDBACK_SHARPNESS / np.arange(1, len(few) + 1)
        weights = np.full(len(pool), -1 / len(pool))
        weights[: len(few)] += shares / shares.sum()
        moved = meaning.moved_toward(hashes[pool], weights, loose * FEEDBACK * len(pool) / POOL)
        total = words + order + trust * FINAL_MEANING * _scaled(meaning.above_background(moved, moved.read(hashes)))
        parts["feedback"] = total - words - order - parts["meaning"]

        smoothed = _smoothed(total, best(total, POOL), hashes, loose * SMOOTHING)
        parts["neighbours"] = smoothed - total

        # A short query's chance words must not bury the few documents that are far closer in meaning.
        leaders, near = best(words, LIFT_AGAINST), best(nearness, LIFTED)
        lead = np.maximum(nearness[near] - (nearness * has_words)[leaders].max(), 0)
        lifted = smoothed[near] + LIFT * known * (1 - _ramp(len(self._terms.hashes), SHORT_QUERY)) * lead
        if by_words.covered.max() > (1 - 1e-3) * ideal:
            lifted = np.maximum(smoothed[near], np.minimum(lifted, smoothed.max() - HAIR))
        total = smoothed.copy()
        total[near] = lifted
        parts["lift"] = total - smoothed
        return Scores(documents, np.maximum(total, HAIR) * is_hit, parts, ~has_words)

    def _word_order(self, passages: I64) -> F64 | float:
        """From 0 to 1: how many of the query's neighbouring words the sketches hold as neighbours too."""
        weights = [min(pair) for pair in pairwise(self._rarities[: MOST_PAIRS + 1])]
        if not weights:
            return 0.0
        terms = np.array([word.term for word in self._words[: MOST_PAIRS + 1]], np.int64)
        agreements = np.empty((len(passages), len(weights)), np.int64)
        sketches = self._snapshot.passage_rows(SKETCHES, passages, SKETCH_WORDS)
        read_pairs(sketches, pair_vectors(terms[:-1], terms[1:]), agreements)
        # In standard deviations of the noise, which is all that a pair that is not there reads as.
        evidence = np.clip(agreements / SKETCH_BITS**0.5 - ORDER_NOISE, 0, 2) / 2
        return (evidence * weights).sum(axis=1) / sum(weights)


def _smoothed(scores: F64, pool: I64, hashes: Bits, share: float) -> F64:
    """Moves each score in the pool toward the mean of its nearest there."""
    if len(pool) <= 2 * NEIGHBOURS or not share:
        return scores
    overlaps = np.full((len(pool), len(pool)), -1, np.int32)
    count_overlaps(hashes[pool], hashes.shape[1], overlaps)
    # The place in the pool is sorted with the overlap, so that the better of two equally near is taken.
    ranked = np.sort(overlaps * len(pool) - np.arange(len(pool), dtype=np.int32), axis=1)
    nearest = -ranked[:, -NEIGHBOURS:] % len(pool)
    own = scores[pool]
    moved = own + share * (own[nearest].mean(axis=1) - own)
    smoothed = scores.copy()
    smoothed[pool] = moved
    return smoothed


def distinct(groups: list[I64]) -> I64:
    merged = np.sort(np.concatenate([np.empty(0, np.int64), *groups]))
    return merged[np.diff(merged, prepend=-1) != 0]
