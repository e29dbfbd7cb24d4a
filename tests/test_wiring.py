import numpy as np
import pytest

from peafly.fly.wiring import FAN_IN, orthogonal_wiring


@pytest.mark.parametrize("dimensions", [64, 192, 256])
def test_cells_come_in_opposite_pairs_and_orthogonal_sets(dimensions):
    samples, signs = orthogonal_wiring(dimensions, 2048)
    assert samples.shape == signs.shape == (2048, FAN_IN)
    cells = np.zeros((2048, dimensions))
    np.put_along_axis(cells, samples, signs, axis=1)
    assert (cells[1::2] == -cells[::2]).all()
    first_set = cells[: 2 * dimensions : 2]
    assert (first_set @ first_set.T == FAN_IN * np.eye(dimensions)).all()
