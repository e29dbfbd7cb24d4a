"""The general bilinear layer. `lefts` and `rights` are [features, width]: each feature through W and W′."""

from peafly.arrays import F64, I64
from peafly.machine.loader import kernel


@kernel
def project(inputs: F64, vectors: F64, width: int, sums: F64) -> None:
    """Adds `inputs` [rows, count] times `vectors` [count, width] to `sums`. A zero input costs nothing."""
    count = len(vectors) // width
    for row in range(len(sums) // width):
        total = sums[row * width :]
        for at in range(count):
            amount, vector = inputs[row * count + at], vectors[at * width :]
            if amount != 0:
                for column in range(width):
                    total[column] += amount * vector[column]


@kernel
def write_symmetric_pairs(lefts: F64, rights: F64, pairs: I64, width: int, vectors: F64) -> None:
    """`pairs` is [count, 2] and `vectors` [count, width]. A twin pair has one term where others have two."""
    for pair in range(len(pairs) // 2):
        first, second = pairs[2 * pair] * width, pairs[2 * pair + 1] * width
        share = 0.5 if first == second else 1.0
        for column in range(width):
            vectors[pair * width + column] = share * (
                lefts[first + column] * rights[second + column] + lefts[second + column] * rights[first + column]
            )
