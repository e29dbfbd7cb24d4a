"""A sparse matrix, and its truncated singular value decomposition."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from peafly.arrays import F32, I32
from peafly.kernels.sparse import add_product

ROUNDS = 3
SPARE_DIRECTIONS = 32
"""Iterating on more directions than are wanted makes the wanted ones converge sooner."""
NEGLIGIBLE = 1e-6
"""A direction with less than this share of the strongest one's energy is rounding noise."""


@dataclass(frozen=True, slots=True)
class Sparse:
    rows: I32
    columns: I32
    values: F32
    shape: tuple[int, int]

    @property
    def transposed(self) -> "Sparse":
        return Sparse(self.columns, self.rows, self.values, self.shape[::-1])

    def __matmul__(self, dense: F32) -> F32:
        assert len(dense) == self.shape[1]
        product = np.zeros((self.shape[0], dense.shape[1]), np.float32)
        dense = np.ascontiguousarray(dense, np.float32)
        add_product(self.rows, self.columns, self.values, dense, dense.shape[1], product)
        return product


def strongest_directions(matrix: Sparse, count: int, on_round: Callable[[int, int], None]) -> tuple[F32, F32]:
    """The first `count` right singular vectors, as columns, and their singular values.

    Found by subspace iteration from a random start. Both are zero beyond the rank of the matrix.
    """
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], count + SPARE_DIRECTIONS), np.float32)
    for done in range(ROUNDS):
        on_round(done, ROUNDS)
        # Orthonormal at each half step: squaring the spread of strengths would drown the weak ones.
        basis = _principal_axes(matrix @ _principal_axes(matrix.transposed @ basis)[0])[0]
    directions, strengths = _principal_axes(matrix.transposed @ basis)
    return directions[:, :count], strengths[:count]


def _principal_axes(tall: F32) -> tuple[F32, F32]:
    """Its left singular vectors and values, from the small Gram matrix: many times faster than LAPACK's."""
    energies, rotation = np.linalg.eigh((tall.T @ tall).astype(np.float64))
    energies, rotation = energies[::-1], rotation[:, ::-1]
    strengths = np.sqrt(np.where(energies > NEGLIGIBLE * energies[0], energies, 0))
    rotation = np.divide(rotation, strengths, out=np.zeros_like(rotation), where=strengths > 0)
    return tall @ rotation.astype(np.float32), strengths.astype(np.float32)
