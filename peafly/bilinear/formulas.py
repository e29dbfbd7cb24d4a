"""How much random pair vectors disturb each other, and so how wide a layer has to be."""

import bisect
import math
import sys

from peafly.bilinear.gates import Gate
from peafly.errors import InputError


def interference(active: int, width: int, gate: Gate | None = None) -> float:
    """The root-mean-square error of a read-out with ℓ features active: ℓ/√d, or that of one gate.

    ℓ/√d is the error of a twin pair. The vector of two distinct features has two terms, which halves
    the variance.
    """
    _require_positive(active=active, width=width)
    variance = 1 if gate is None else gate.first**2 + gate.second**2 + gate.pair**2 / 2
    return active * math.sqrt(variance / width)


def width_for_interference(active: int, error: float, gate: Gate | None = None) -> int:
    """The least width whose `interference` is at most `error`."""
    _require_positive(error=error)
    return bisect.bisect_left(range(sys.maxsize), True, 1, key=lambda d: interference(active, d, gate) <= error)


def cosine_tail(width: int, cosine: float) -> float:
    """The chance that two random vectors have a cosine of at least δ, of either sign: erfc(δ √(d/2)).

    For δ well above 1/√d that is √(2 / (π d δ²)) exp(−d δ² / 2).
    """
    _require_positive(width=width, cosine=cosine)
    return math.erfc(cosine * math.sqrt(width / 2))


def width_for_cosine(vectors: int, cosine: float, chance: float) -> int:
    """The least width at which any two of so many vectors reach the cosine with at most this chance."""
    _require_positive(vectors=vectors, chance=chance)
    couples = math.comb(vectors, 2)
    return bisect.bisect_left(
        range(sys.maxsize), True, 1, key=lambda width: couples * cosine_tail(width, cosine) <= chance
    )


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if not value > 0:
            raise InputError(f"{name} is {value}. Give a number above 0.")
