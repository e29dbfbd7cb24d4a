"""Hybrid ranking: words, meaning, word order, feedback and neighbours. docs/ranking.md explains each step."""

import math
from dataclasses import dataclass

import numpy as np

from peafly.arrays import F64, I64, Bits, distinct
from peafly.fly.model import Fly
from peafly.kernels import blending
from peafly.kernels.blending import HAIR, ramp
from peafly.kernels.sections import SKETCHES
from peafly.kernels.sketch import SKETCH_WORDS, read_pairs
from peafly.query.words import Word
from peafly.search.knowing import has_a_real_word, knowledge
from peafly.search.meaning import Meaning, empty_levels
from peafly.search.scanning import LARGE_PASSAGES
from peafly.search.terms import Terms, rarity, tie_breaks
from peafly.segment.sketches import pair_vectors

# All tuned with scripts/bench_ranking.py and scripts/check_meaning.py.
WEIGHTS = blending.Weights(
    coverage=1.0,  # of the most weight of terms that one passage holds, beside BM25
    exact_from=1.0,  # when a document answers the words this well, feedback and neighbours fade out,
    exact_to=1.4,
    exact_meaning=0.25,  # and meaning keeps only this much of its weight
    order=0.15,
    clearest_pair=2.0,  # in standard deviations of a sketch's noise, as are the next two
    order_from=1.5,
    order_to=4.5,
    first_meaning=0.6,  # in choosing the documents for feedback
    meaning=1.05,
    pool=50,
    feedback=0.7,
    feedback_documents=8,
    smoothing=0.33,
    close_overlap=0.35,  # a neighbour that shares this much of a hash pulls half as far as any could
    lift=8.0,
    lifted=3,
    lift_against=10,
)
CANDIDATES, CANDIDATES_IF_LARGE = 100, 50
"""By words, and as many by meaning. In a large index each one costs reads from far apart."""
CANDIDATES_FOR_FLY_ALONE = 500
"""The scan is rough, and with no words to bring candidates it must bring more."""
NAME, NAME_POWER = 0.4, 3
"""For a document whose title or file name is the query. Who types `todo` wants the file of that name."""
RARITY_POWER = 0.4
"""The fly hears each word of a query times its rarity to this power."""
SHORT_QUERY = (5, 3)
"""The lift fades in between these numbers of terms."""
MOST_PAIRS = 32
LEAST_COSINE, MORE_IF_LARGE, LOG_PASSAGES = 0.17, 0.17, (math.log(200), math.log(100_000))
"""A document with none of the query's words must be this close in meaning. Among more, chance comes closer."""


@dataclass(slots=True)
class Scores:
    """For each of some documents."""

    documents: I64
    total: F64
    """0 for one that is no hit."""
    parts: dict[str, F64]
    by_meaning: np.ndarray | None


def make_room(cells: int, dimensions: int) -> blending.Room:
    size = WEIGHTS.pool
    return blending.Room(
        np.empty(2 * size, np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(2 * size),
        np.empty(cells, np.int16),
        np.empty(2 * cells + dimensions, np.int32),
        empty_levels(cells),
    )


class Ranker:
    """Ranks by `terms`, and by what the fly makes of `words`, where it knows enough of them.

    `frequencies` says how many documents hold each word's term, if that is known for more than `terms`.
    """

    def __init__(
        self,
        terms: Terms,
        words: list[Word],
        fly: Fly,
        only_meaning: bool = False,
        frequencies: dict[int, int] | None = None,
    ) -> None:
        self._terms, self._words, self._only_meaning = terms, words, only_meaning
        self._snapshot = snapshot = terms.snapshot
        frequencies = frequencies or dict(zip(terms.hashes, terms.frequencies, strict=True))
        # A word that is no term is a stop word or a slip, and counts as common.
        count = snapshot.document_count
        rarities = [rarity(frequencies.get(word.term, count // 2), count) for word in words]
        response = fly.respond([word.bare for word in words], [weight**RARITY_POWER for weight in rarities])
        self._known = knowledge(fly, words, response.openings)
        # A classic fly sees only shared pieces, which says little of a text without the words.
        self._finds_alone = (
            self._known > 0
            and (fly.dimensions > 0 or only_meaning)
            and (any(terms.frequencies) or has_a_real_word(words, response.openings))
        )
        is_heard = words and (self._known or only_meaning)
        self.meaning = Meaning(snapshot, fly, response) if is_heard else None

    def candidates(self, allowed: Bits, count: int) -> I64:
        """Ascending. At least `count` of each kind, where there are so many."""
        if not self.meaning:
            return distinct([] if self._only_meaning else [self._terms.best(allowed, count)[0]])
        if self._only_meaning:
            return distinct([self.meaning.nearest(allowed, max(count, CANDIDATES_FOR_FLY_ALONE))])
        is_large = self._snapshot.passage_count > LARGE_PASSAGES
        count = max(count, CANDIDATES_IF_LARGE if is_large else CANDIDATES)
        by_words, scores = self._terms.best(allowed, count)
        # With an exact answer among plenty, meaning only reorders them, and is not worth a scan of a large index.
        if is_large and len(scores) == count and scores[0] > (2 * WEIGHTS.exact_to - 1) * sum(self._terms.weights):
            return distinct([by_words])
        return distinct([by_words, self.meaning.nearest(allowed, count)])

    def score(self, documents: I64) -> Scores:
        by_words, meaning = self._terms.score(documents), self.meaning
        words, lacks_words = by_words.total, by_words.whole == 0
        name = NAME * by_words.named**NAME_POWER
        if not meaning or not len(documents):
            parts = {"words": words / words.max(initial=1e-9), "name": name}
            return Scores(documents, parts["words"] + name, parts, np.zeros(len(documents), bool))
        _, reads, hashes = meaning.closest_passages(documents)
        largeness = ramp(math.log(self._snapshot.passage_count), *LOG_PASSAGES)
        least = meaning.chance + (LEAST_COSINE + MORE_IF_LARGE * largeness) * meaning.span
        is_no_hit = lacks_words & (reads < least) if self._finds_alone else lacks_words
        if self._only_meaning:
            parts = {"meaning": np.maximum((reads - meaning.chance) / meaning.span, HAIR)}
            total = parts["meaning"]
        else:
            agreements, ties = self._read_pairs(by_words.best_passages), tie_breaks(self._snapshot, documents)
            found = blending.Candidates(words, by_words.covered, agreements, reads, hashes, ties)
            shortness, ideal = ramp(len(self._terms.hashes), *SHORT_QUERY), sum(self._terms.weights) or 1.0
            query = blending.Query(self._known, shortness, ideal, meaning.reader.levels)
            table = np.zeros((blending.ROWS, len(documents)))
            room = make_room(meaning.fly.cells, meaning.fly.dimensions)
            blending.blend(found, query, meaning.setting, WEIGHTS, room, table)
            parts, total = dict(zip(blending.PARTS, table, strict=False)), np.maximum(table[blending.TOTAL], HAIR)
            parts["name"] = name
            total += name
        total[is_no_hit] = 0
        return Scores(documents, total, parts, lacks_words)

    def _read_pairs(self, passages: I64) -> I64:
        """How well each passage's sketch agrees with each two neighbouring words of the query."""
        terms = np.array([word.term for word in self._words[: MOST_PAIRS + 1]], np.int64)
        agreements = np.empty((len(passages), len(terms) - 1), np.int64)
        if agreements.size:
            sketches = self._snapshot.passage_rows(SKETCHES, passages, SKETCH_WORDS)
            read_pairs(sketches, pair_vectors(terms[:-1], terms[1:]), agreements)
        return agreements
