"""Learns a sentencepiece vocabulary from counts of words."""

import io
import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
import sentencepiece

from peafly.fly.pieces import WORD_START
from peafly.text.batch import Batch

PIECES, FRAGMENTS = 32_000, 12_000
SPELT_WORDS = 60_000
"""Fragments are learned from this many of the commonest words, which bounds the time."""
LEAST_COUNT = 2
"""A word seen once says nothing of its meaning, and might be a password."""
LONGEST_WORD = 24
"""Longer ones are mostly digests and keys, and keep sentencepiece busy for minutes."""


def count_words(batch: Batch) -> Counter[str]:
    """Each recurring word that a fly would see, in the form in which it would see it."""
    uses = np.bincount(batch.tokens[batch.tokens & 1 == 1] >> 1)
    forms = batch.forms.tobytes()
    counts: Counter[str] = Counter()
    for word in np.flatnonzero(uses >= LEAST_COUNT):
        form = forms[batch.form_starts[word] : batch.form_ends[word]].decode(errors="ignore")
        if 0 < len(form) <= LONGEST_WORD:
            counts[form] += int(uses[word])
    return counts


def learn_vocabulary(counts: Counter[str]) -> dict[str, float]:
    """Pieces with their log-probabilities: fragments that spell any word, and the common words whole.

    Sentencepiece proposes only what several words share, so alone it would cut up many common words.
    """
    commonest = counts.most_common(SPELT_WORDS)
    # In Chinese and Japanese each character is a word, and has no fragments.
    log_probs = learn_fragments({word: count for word, count in commonest if len(word) > 1}, FRAGMENTS)
    total = counts.total()
    for word, count in commonest:
        if len(log_probs) >= PIECES:
            break
        log_probs.setdefault(WORD_START + word, math.log(count / total))
    return log_probs


def learn_fragments(counts: Mapping[str, int], size: int) -> dict[str, float]:
    """Sentencepiece's unigram pieces with their log-probabilities: at most `size`, or each character."""
    if not counts:
        return {}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{count}" for word, count in counts.items()),
        input_format="tsv",
        model_writer=model,
        vocab_size=max(size, len({WORD_START, *"".join(counts)}) + 1),  # one is for unknown characters
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        bos_id=-1,
        eos_id=-1,
        num_threads=1,  # the result depends on it
        minloglevel=2,
    )
    trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    known = (piece for piece in range(len(trained)) if not trained.is_unknown(piece))
    return {trained.id_to_piece(piece): trained.get_score(piece) for piece in known}
