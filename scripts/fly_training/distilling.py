"""Learns a vector for each piece, so that the sum over a text points where the teacher's vector does."""

import numba
import numpy as np
from scipy import sparse

from peafly.arrays import F32
from peafly.fly.pieces import WORD_START, encode_batch, piece_lines, piece_table
from peafly.text.batch import Batch

DIMENSIONS = 256
COUNT_POWER = 0.9
SAMPLE = 100_000
"""Examples enough for a mean or a covariance."""
COMMON = 1e-3
"""A piece this probable starts with half the weight of a rare one."""
ROUGH_RATE, ROUGH_EPOCHS, FINAL_RATE, FINAL_EPOCHS = 0.6, 2, 0.3, 4
FIRST_SQUARES = 0.5
"""Where Adagrad's sums start. It keeps a rare piece's first examples from moving it far."""
WELL_LEARNED = (25, 3000)
"""A piece in this many examples has a sound vector, and is no function word."""
RIDGE = 0.5
SHORT_WORD_LETTERS, SHORT_WORD_COUNT = 3, 40
"""A short word such as "car" also spells "carbonyl". If it is this common alone, it learns only from that use."""
WHITENING = 0.3
"""Each direction is divided by its variance to this power, so the strongest do not decide every cell."""
FULL_WEIGHT_QUANTILE, EMPHASIS = 0.6, 2
"""Vectors longer than this share of all are cut to one length, or a single odd word would decide a hash.
Shorter ones shrink by this power: in a passage, weak words add up to too much."""


def _keeping(columns: np.ndarray) -> sparse.csr_array:
    return sparse.diags_array(columns.astype(np.float32), format="csr")


def count_pieces(batch: Batch, vocabulary: dict[str, float]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Both [texts, pieces]: how often each piece is a whole word, and how often a part of one."""
    table = piece_table(piece_lines(list(vocabulary)), np.array(list(vocabulary.values()), np.float32))
    first_pieces, pieces = encode_batch(batch, table)
    spellings = sparse.csr_array(
        (np.ones(first_pieces[-1], np.float32), pieces[: first_pieces[-1]], first_pieces),
        shape=(len(batch.stems), len(vocabulary)),
    )
    words = sparse.csr_array(
        ((batch.tokens & 1).astype(np.float32), batch.tokens >> 1, batch.field_tokens),
        shape=(len(batch.field_tokens) - 1, len(batch.stems)),
    )
    is_whole = np.diff(first_pieces) == 1
    return words @ _keeping(is_whole) @ spellings, words @ _keeping(~is_whole) @ spellings


def unit(rows: np.ndarray) -> F32:
    return (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)).astype(np.float32)


def rarity(log_probs: F32, common: float) -> F32:
    return (common / (common + np.exp(log_probs)))[:, None]


@numba.njit(fastmath=True)
def _learn_epoch(
    starts: np.ndarray,
    pieces: np.ndarray,
    counts: F32,
    targets: F32,
    order: np.ndarray,
    rate: float,
    vectors: F32,
    squares: F32,
) -> None:
    """One pass of Adagrad up the cosine between each example's sum and its target."""
    total = np.empty(DIMENSIONS, np.float32)
    for example in order:
        total[:] = 0
        for at in range(starts[example], starts[example + 1]):
            vector, count = vectors[pieces[at]], counts[at]
            for dimension in range(DIMENSIONS):
                total[dimension] += count * vector[dimension]
        length = np.sqrt((total * total).sum() + np.float32(1e-9))
        cosine = (total * targets[example]).sum() / length
        gradient = (targets[example] - total * (cosine / length)) / length
        for at in range(starts[example], starts[example + 1]):
            vector, count = vectors[pieces[at]], counts[at]
            squares[pieces[at]] += (1 - cosine**2) * (count / length) ** 2
            step = np.float32(rate * count / np.sqrt(squares[pieces[at]]))
            for dimension in range(DIMENSIONS):
                vector[dimension] += step * gradient[dimension]


def _fit(counts: sparse.csr_array, targets: F32, start: np.ndarray, rate: float, epochs: int) -> F32:
    vectors, squares = start.astype(np.float32), np.full(len(start), FIRST_SQUARES, np.float32)
    generator = np.random.default_rng(0)
    for epoch in range(epochs):
        order, epoch_rate = generator.permutation(len(targets)), rate * (1 - epoch / epochs)
        _learn_epoch(counts.indptr, counts.indices, counts.data, targets, order, epoch_rate, vectors, squares)
    return vectors


def distil(
    wholes: sparse.csr_array,
    parts: sparse.csr_array,
    of_examples: np.ndarray,
    of_pieces: np.ndarray,
    vocabulary: dict[str, float],
) -> F32:
    """[pieces, DIMENSIONS], from the teacher's vectors of the examples and of each piece read alone."""
    counts = (wholes + parts).power(COUNT_POWER)
    log_probs = np.array(list(vocabulary.values()), np.float32)
    sample = of_examples[:SAMPLE].astype(np.float32)
    mean, axes = sample.mean(axis=0), np.linalg.eigh(np.cov(sample.T))[1][:, -DIMENSIONS:].astype(np.float32)
    targets, alone = unit((of_examples - mean) @ axes), unit((of_pieces - mean) @ axes)
    weights = rarity(log_probs, COMMON)
    rough = _fit(counts, targets, (alone - alone.mean(axis=0)) * weights, ROUGH_RATE, ROUGH_EPOCHS)

    # Most pieces are too rare to learn from examples. The others show how a piece's vector follows from
    # what the teacher makes of it alone, and that rule gives every piece a better start.
    seen = np.bincount(counts.indices, minlength=len(vocabulary))
    sound = (seen > WELL_LEARNED[0]) & (seen < WELL_LEARNED[1])
    shapes = [(piece.startswith(WORD_START), len(piece), 1) for piece in vocabulary]
    features = np.column_stack([of_pieces, shapes, log_probs]).astype(np.float32)
    known = features[sound].astype(np.float64)
    rule = np.linalg.solve(known.T @ known + RIDGE * np.eye(known.shape[1]), known.T @ rough[sound])
    start = np.tile(features @ rule * weights, (2, 1))

    # As parts of other words, the short words get spare vectors, which are then thrown away.
    is_short = np.array([len(piece.removeprefix(WORD_START)) <= SHORT_WORD_LETTERS for piece in vocabulary])
    is_short &= wholes.sum(axis=0) >= SHORT_WORD_COUNT
    apart = sparse.hstack([wholes + parts @ _keeping(~is_short), parts @ _keeping(is_short)], format="csr")
    vectors = _fit(apart.power(COUNT_POWER), targets, start, FINAL_RATE, FINAL_EPOCHS)[: len(vocabulary)]

    variances, axes = np.linalg.eigh(np.cov(unit(counts[:SAMPLE] @ vectors).T))
    # A random turn spreads the variance over all dimensions, since a cell samples only a few.
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(DIMENSIONS, DIMENSIONS)))[0]
    vectors = vectors @ (axes * variances**-WHITENING @ turn).astype(np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit(vectors) * np.minimum(lengths / np.quantile(lengths, FULL_WEIGHT_QUANTILE), 1) ** EMPHASIS
