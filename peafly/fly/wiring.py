"""Which dimensions the cells of a learned fly sample, and with which signs."""

import functools

import numpy as np

from peafly.arrays import I64

FAN_IN = 16


def orthogonal_wiring(dimensions: int, cells: int, seed: int = 0) -> tuple[I64, I64]:
    """Samples and signs, both [cells, FAN_IN]. `dimensions` is a multiple of FAN_IN.

    Cells that sample the same dimensions take the rows of a Hadamard matrix as their signs, so no two
    of them repeat each other. Each odd cell is the negative of the one before, so a hash also says
    which sums were lowest. A hash then keeps more of its vector than with random signs.
    """
    generator = np.random.default_rng(seed)
    rows = functools.reduce(np.kron, [np.array([[1, 1], [1, -1]])] * (FAN_IN.bit_length() - 1))
    paired_rows = np.stack([rows, -rows], axis=1).reshape(-1, FAN_IN)
    decks = [generator.permutation(dimensions) for _ in range(-(-cells // (2 * dimensions)))]
    hands = np.concatenate(decks).reshape(-1, 1, FAN_IN)
    signs = paired_rows * generator.choice((-1, 1), hands.shape)
    return np.broadcast_to(hands, signs.shape).reshape(-1, FAN_IN)[:cells], signs.reshape(-1, FAN_IN)[:cells]
