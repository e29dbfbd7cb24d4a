"""The layer turns a sum of feature vectors into a sum of vectors for their pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from peafly.arrays import F64, I64
from peafly.bilinear.gates import Gate, both, product
from peafly.errors import InputError
from peafly.kernels.bilinear import project, write_symmetric_pairs

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Layer:
    """`left` and `right` are W and W′, both [width, inputs]. `features` is [features, inputs].

    Without `features`, each input is a feature of its own.
    """

    def __init__(self, left: ArrayLike, right: ArrayLike, features: ArrayLike | None = None) -> None:
        self._weights = [np.array(np.transpose(side), np.float64, order="C") for side in (left, right)]
        shapes = [side.T.shape for side in self._weights]
        if shapes[0] != shapes[1] or len(shapes[0]) != 2 or 0 in shapes[0]:
            raise InputError(f"W and W′ have the shapes {shapes}. Give two [width, inputs] matrices.")
        self.width: int = shapes[0][0]
        self._lefts, self._rights = (
            side if features is None else _times(np.atleast_2d(features), side) for side in self._weights
        )

    def __call__(self, x: ArrayLike) -> F64:
        """`(Wx) ⊙ (W′x)`, from [..., inputs] to [..., width]."""
        return product(*(_times(x, side) for side in self._weights))

    def pair_vectors(self, pairs: ArrayLike) -> F64:
        """From feature numbers [..., 2] to [..., width]. The order within a pair makes no difference."""
        numbers = checked_pairs(pairs, len(self._lefts))
        vectors = np.empty((*numbers.shape[:-1], self.width))
        write_symmetric_pairs(self._lefts, self._rights, numbers.ravel(), self.width, vectors.reshape(-1))
        return vectors

    def read(self, output: ArrayLike, pairs: ArrayLike, gate: Gate = both) -> F64:
        """Reads `gate(a, b)` for each pair [count, 2] out of outputs [..., width], giving [..., count].

        The twin pairs stand in for `a` and `b`. They hold `a²` and `b²`, which is the same for 0 and 1.
        """
        numbers = checked_pairs(pairs, len(self._lefts))
        a, b, ab = (self._read_vectors(numbers[..., sides]) for sides in ([0, 0], [1, 1], [0, 1]))
        readers = gate.combine(a, b, ab)
        values = _times(output, np.ascontiguousarray(readers.reshape(-1, self.width).T))
        return values.reshape(values.shape[:-1] + numbers.shape[:-1])

    def _read_vectors(self, pairs: I64) -> F64:
        """`f / ‖f‖²`. A pair whose vector is zero leaves no trace, and reads as 0."""
        vectors = self.pair_vectors(pairs)
        squares = (vectors**2).sum(-1, keepdims=True)
        return np.divide(vectors, squares, out=vectors, where=squares > 0)


def checked_pairs(pairs: ArrayLike, features: int) -> I64:
    numbers = np.asarray(pairs)
    if numbers.shape[-1:] != (2,) or numbers.dtype.kind not in "iu":
        raise InputError("Give each pair as two feature numbers, as in [(0, 1), (2, 3)].")
    if ((numbers < 0) | (numbers >= features)).any():
        raise InputError(f"A pair names a feature that the layer lacks. Use numbers from 0 to {features - 1}.")
    return numbers.astype(np.int64)


def _times(rows: ArrayLike, matrix: F64) -> F64:
    inputs = np.ascontiguousarray(rows, np.float64)
    count, width = matrix.shape
    if inputs.shape[-1] != count:
        raise InputError(f"The layer got vectors of {inputs.shape[-1]} values. Give vectors of {count}.")
    sums = np.zeros((*inputs.shape[:-1], width))
    if sums.size:
        project(inputs.reshape(-1), matrix, width, sums.reshape(-1))
    return sums
