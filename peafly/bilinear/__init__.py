"""The bilinear layer, `(Wx) ⊙ (W′x)`, and the logic that its products compute. See docs/bilinear.md."""

from peafly.bilinear.choosing import chosen_layer, random_layer
from peafly.bilinear.formulas import cosine_tail, interference, width_for_cosine, width_for_interference
from peafly.bilinear.gates import Gate, both, either, one_of, without
from peafly.bilinear.layer import Layer

__all__ = [
    "Gate",
    "Layer",
    "both",
    "chosen_layer",
    "cosine_tail",
    "either",
    "interference",
    "one_of",
    "random_layer",
    "width_for_cosine",
    "width_for_interference",
    "without",
]
