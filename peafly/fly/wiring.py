"""Which dimensions the cells of a learned fly sample, and with which signs."""

import numpy as np

from peafly.arrays import I16, I64, U16
from peafly.kernels.fly import HAND

FAN_IN = HAND


def orthogonal_wiring(dimensions: int, cells: int, seed: int = 0) -> tuple[I64, I64]:
    """Samples and signs, both [cells, FAN_IN]. `dimensions` is a multiple of FAN_IN.

    Cells that sample the same dimensions take the rows of a Hadamard matrix as their signs, so no two
    of them repeat each other. Each odd cell is the negative of the one before, so a hash also says
    which sums were lowest. A hash then keeps more of its vector than with random signs.
    """
    generator = np.random.default_rng(seed)
    decks = [generator.permutation(dimensions) for _ in range(-(-cells // (2 * dimensions)))]
    hands = np.concatenate(decks).reshape(-1, 1, FAN_IN)
    signs = _paired_rows() * generator.choice((-1, 1), hands.shape)
    return np.broadcast_to(hands, signs.shape).reshape(-1, FAN_IN)[:cells], signs.reshape(-1, FAN_IN)[:cells]


def is_orthogonal(samples: U16, signs: I16) -> bool:
    """Whether the wiring is of that kind, for which there is a faster kernel."""
    if samples.shape[1] != FAN_IN:
        return False
    hands, hand_signs = (array.reshape(-1, 2 * FAN_IN, FAN_IN) for array in (samples, signs))
    return bool((hands == hands[:, :1]).all() and (hand_signs == hand_signs[:, :1] * _paired_rows()).all())


def _paired_rows() -> I16:
    """Each row of Sylvester's Hadamard matrix, and then its negative."""
    cells = np.arange(2 * FAN_IN)[:, None]
    return (1 - 2 * ((np.bitwise_count(cells >> 1 & np.arange(FAN_IN)) + cells) & 1)).astype(np.int16)
