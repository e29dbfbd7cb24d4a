"""Logic on activations from 0 to 1. Each gate is linear in `a`, `b` and the layer's product `ab`."""

from typing import NamedTuple

import numpy as np


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The layer's ⊙, its only step that is not linear."""
    return np.multiply(left, right)


class Gate(NamedTuple):
    """The weights of `a`, `b` and `ab`. Call it on two arrays of activations."""

    first: float
    second: float
    pair: float

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.combine(a, b, product(a, b))

    def combine(self, a: np.ndarray, b: np.ndarray, ab: np.ndarray) -> np.ndarray:
        return self.first * a + self.second * b + self.pair * ab


both = Gate(0.0, 0.0, 1.0)
either = Gate(1.0, 1.0, -1.0)
without = Gate(1.0, 0.0, -1.0)
one_of = Gate(1.0, 1.0, -2.0)
