"""The product of a sparse matrix and a dense one, which NumPy lacks."""

from peafly.arrays import F32, I32
from peafly.machine.loader import kernel


@kernel
def add_product(rows: I32, columns: I32, values: F32, dense: F32, width: int, product: F32) -> None:
    """Adds sparse @ `dense` to `product`. Both have `width` columns; the sparse matrix is listed by entry."""
    for entry in range(len(values)):
        source, target = dense[columns[entry] * width :], product[rows[entry] * width :]
        value = values[entry]
        for at in range(width):
            target[at] += value * source[at]
