"""Chooses a layer's weights: at random, so that pairs share a vector, or to suit how features occur."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from peafly.arrays import F64, I64
from peafly.bilinear.layer import Layer, checked_pairs
from peafly.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

SIGNS = (-1.0, 1.0)
STEPS = 400
BATCH = 256
FIRST_STEP_SIZE = 0.15
# Adam's memories, of the gradient and of its square.
MEAN_MEMORY, SQUARE_MEMORY = 0.9, 0.99
EVEN_SHARE = 0.25
"""This share of the pairs read while choosing ignores frequency, so that rare pairs stay readable."""


def random_layer(
    features: int, width: int, *, shared: Sequence[Sequence[tuple[int, int]]] = (), seed: int = 0
) -> Layer:
    """Weights of ±1. The pairs of each group in `shared` get one vector, so reading one reads their sum.

    An output has only two factors, so where (a, b) and (c, d) share a vector, (a, d) and (b, c) do too.
    """
    random = np.random.default_rng(seed)
    lefts, rights = random.choice(SIGNS, (2, features, width))
    groups = [checked_pairs(group, features) for group in shared]
    members = [feature for group in groups for feature in group.flat]
    if len(set(members)) < len(members):
        raise InputError("A feature stands twice among the shared pairs. Name each feature once.")
    for (a, b), *others in groups:
        for c, d in others:
            rights[d] = lefts[c] * lefts[a] * rights[b]
            rights[c] = lefts[d] * lefts[b] * rights[a]
    return Layer(lefts.T, rights.T)


def chosen_layer(together: ArrayLike, width: int, *, seed: int = 0) -> Layer:
    """Weights under which frequent pairs interfere less than under random ones.

    `together[a, b]` is how often both features are active, and `together[a, a]` how often one is:
    `active.T @ active` for rows of 0 and 1. Starting from random weights, Adam lowers the squared error
    of reading pairs, drawn by their frequency, out of inputs drawn to match these counts.
    """
    counts = _checked_counts(together)
    random = np.random.default_rng(seed)
    weights = random.choice(SIGNS, (2, len(counts), width))
    alone = np.diag(counts)
    pair_chances = np.cumsum((1 - EVEN_SHARE) * counts / counts.sum() + EVEN_SHARE / counts.size)
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, STEPS + 1):
        anchors = random.choice(len(counts), BATCH, p=alone / alone.sum())
        active = random.random((BATCH, len(counts))) * alone[anchors, None] < counts[anchors]
        drawn = pair_chances.searchsorted(random.random(BATCH) * pair_chances[-1])
        gradient = _error_gradient(weights, active.astype(float), np.column_stack(divmod(drawn, len(counts))))
        mean += (1 - MEAN_MEMORY) * (gradient - mean)
        square += (1 - SQUARE_MEMORY) * (gradient**2 - square)
        size = FIRST_STEP_SIZE * (1 - step / STEPS) * (1 - SQUARE_MEMORY**step) ** 0.5 / (1 - MEAN_MEMORY**step)
        weights -= size * mean / (np.sqrt(square) + np.finfo(float).eps)
    return Layer(weights[0].T, weights[1].T)


def _checked_counts(together: ArrayLike) -> F64:
    counts = np.asarray(together, np.float64)
    is_square = counts.ndim == 2 and counts.shape[0] == counts.shape[1]
    if not (is_square and np.isfinite(counts).all() and (counts >= 0).all() and counts.trace() > 0):
        raise InputError(
            "The counts of features are not usable. Give a [features, features] matrix of numbers from 0 up, "
            "with each feature's own count on the diagonal."
        )
    return counts


def _error_gradient(weights: F64, active: F64, pairs: I64) -> F64:
    """Of half the squared error of reading every pair out of every row of `active`."""
    first, second = pairs.T
    vectors = Layer(weights[0].T, weights[1].T).pair_vectors(pairs)
    squares = np.maximum((vectors**2).sum(1, keepdims=True), 1)
    readers = vectors / squares
    sides = active @ weights
    outputs = sides[0] * sides[1]
    errors = outputs @ readers.T - active[:, first] * active[:, second]
    by_reader = errors.T @ outputs
    by_vector = (by_reader - 2 * readers * (vectors * by_reader).sum(1, keepdims=True)) / squares
    by_vector[first == second] /= 2
    gradient = active.T @ (errors @ readers * sides[::-1])
    for own, other in ((first, second), (second, first)):
        gradient += (np.arange(active.shape[1])[:, None] == own) @ (by_vector * weights[::-1, other])
    return gradient
