"""Texts to a fly. Pieces that occur in like contexts get like vectors: latent semantic analysis."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from peafly.arrays import F32, I64
from peafly.errors import InputError
from peafly.fly.model import Fly
from peafly.fly.pieces import encode_batch, piece_lines, piece_table
from peafly.fly.wiring import orthogonal_wiring
from peafly.kernels.fly import DIMENSION_STEP
from peafly.text.batch import Batch, read_texts
from peafly.text.stemming import NO_LANGUAGE
from peafly.training.matrix import Sparse, strongest_directions
from peafly.training.vocabulary import count_words, learn_vocabulary

if TYPE_CHECKING:
    from peafly.training import OnProgress

LEAST_WORDS, LEAST_RECURRING_WORDS = 10_000, 200

# scripts/bench_similar.py measures the effect of the settings below.
CELLS, ACTIVE = 2048, 256
COUNT_POWER = 0.4
SHORTEST_CONTEXT, LONGEST_CONTEXT, CONTEXTS_WANTED = 50, 400, 4096
"""In words. A small sample is cut finer, to have contexts enough."""
MOST_DIMENSIONS, CONTEXTS_PER_DIMENSION = 256, 8
"""With as many dimensions as contexts, nothing would be generalised."""
LEVELLED_DIRECTIONS = 10
"""The strongest directions are as much style as subject, so they weigh no more than the next one."""
WORDS_AT_ONCE = 2**18
LARGEST_BYTE = 127


def learn_fly(texts: list[bytes], classic: bool, progress: OnProgress) -> Fly:
    progress("learning the vocabulary")
    batch = read_texts(texts, NO_LANGUAGE)
    positions = np.flatnonzero(batch.tokens & 1)
    counts = count_words(batch)
    if len(positions) < LEAST_WORDS or len(counts) < LEAST_RECURRING_WORDS:
        raise InputError(
            f"Too little text to train on: {len(positions):,} words, with {len(counts):,} different ones that"
            f" recur. It takes {LEAST_WORDS:,} and {LEAST_RECURRING_WORDS}. Name more sources, or keep the"
            " shipped fly."
        )
    vocabulary = learn_vocabulary(counts)
    pieces, log_probs = list(vocabulary), np.array(list(vocabulary.values()), np.float32)
    if classic:
        return Fly.classic(pieces, log_probs)
    contexts = _number_contexts(np.diff(np.searchsorted(positions, batch.field_tokens)))
    piece_counts = _count_pieces(batch, batch.tokens[positions] >> 1, contexts, pieces, log_probs)
    vectors, centre = _learn_vectors(piece_counts, progress)
    weights = np.abs(vectors).max(axis=1) / LARGEST_BYTE
    samples, signs = orthogonal_wiring(len(centre), CELLS)
    return Fly.learned(
        pieces,
        log_probs,
        weights=weights,
        vectors=np.round(vectors / np.where(weights > 0, weights, 1)[:, None]),
        centre=centre,
        samples=samples,
        signs=signs,
        active=ACTIVE,
        count_power=COUNT_POWER,
        taught=weights > 0,
    )


def _number_contexts(lengths: I64) -> I64:
    """The context of each word, given how many words each text has. A long text is cut into equal parts."""
    longest = np.clip(lengths.sum() // CONTEXTS_WANTED, SHORTEST_CONTEXT, LONGEST_CONTEXT)
    parts = -(-lengths // longest)
    ranks = _ranks_within(parts)
    sizes = (np.repeat(lengths, parts) + ranks) // np.repeat(parts, parts)
    return np.repeat(np.arange(len(sizes)), sizes)


def _ranks_within(sizes: I64) -> I64:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def _count_pieces(batch: Batch, words: np.ndarray, contexts: I64, pieces: list[str], log_probs: F32) -> Sparse:
    """[contexts, pieces], in blocks of whole contexts: a word of base64 may have hundreds of pieces."""
    first_pieces, spellings = encode_batch(batch, piece_table(piece_lines(pieces), log_probs))
    spelt_lengths = np.diff(first_pieces).astype(np.int64)
    cuts = np.searchsorted(contexts, contexts[WORDS_AT_ONCE::WORDS_AT_ONCE])
    blocks = []
    for some_words, their_contexts in zip(np.split(words, cuts), np.split(contexts, cuts), strict=True):
        lengths = spelt_lengths[some_words]
        found = spellings[np.repeat(first_pieces[some_words], lengths) + _ranks_within(lengths)]
        cells, counts = np.unique(np.repeat(their_contexts, lengths) * len(pieces) + found, return_counts=True)
        blocks.append(np.array([*np.divmod(cells, len(pieces)), counts], np.int32))
    rows, columns, counts = np.concatenate(blocks, axis=1)
    return Sparse(rows, columns, counts.astype(np.float32), (int(contexts[-1]) + 1, len(pieces)))


def _learn_vectors(counts: Sparse, progress: OnProgress) -> tuple[F32, F32]:
    """A vector for each piece, and the mean of the contexts' unit vectors."""
    contexts, pieces = counts.shape
    # Never quite zero, so that each context has a length.
    rarity = np.log((contexts + 2) / (np.bincount(counts.columns, minlength=pieces) + 1)).astype(np.float32)
    values = counts.values ** np.float32(COUNT_POWER) * rarity[counts.columns]
    values /= np.sqrt(np.bincount(counts.rows, values**2)).astype(np.float32)[counts.rows]
    matrix = Sparse(counts.rows, counts.columns, values, counts.shape)
    steps = max(1, min(contexts // CONTEXTS_PER_DIMENSION, MOST_DIMENSIONS) // DIMENSION_STEP)
    directions, strengths = strongest_directions(matrix, steps * DIMENSION_STEP, partial(progress, "learning meanings"))
    vectors = directions * np.minimum(strengths, strengths[LEVELLED_DIRECTIONS] or np.inf)
    meanings = matrix @ vectors
    lengths = np.linalg.norm(meanings, axis=1, keepdims=True)
    return vectors * rarity[:, None], (meanings / np.where(lengths > 0, lengths, 1)).mean(axis=0)
