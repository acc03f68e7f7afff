import numpy as np
import pytest
from numba import njit

from hotwash.errors import DamagedModel
from hotwash.learning.encoder import Encoder, RobustEncoder, encode_value
from hotwash.schemas.features import UNSEEN, Feature

FEATURES = [
    Feature(name="range", type="number", mean=10.0, std=2.0, has_blanks=True),
    Feature(name="kind", type="category", words=["jet", "drone"], has_blanks=True),
    Feature(name="side", type="category", words=["red"]),
    Feature(name="speed", type="number", mean=1.0, std=4.0),
]
MATRIX = np.array([[14, 1, 0, 3], [np.nan, np.nan, np.nan, np.nan], [10, UNSEEN, UNSEEN, -3]])
DENSE = [[2, 0, 0, 1, 0, 1, 0.5], [0, 1, 0, 0, 1, 0, 0], [0, 0, 0, 0, 0, 0, -1]]


def test_numbers_are_standardised_and_each_category_and_blank_sets_its_own_column():
    matrix = MATRIX.copy()
    assert Encoder(FEATURES)(matrix).tolist() == DENSE
    np.testing.assert_array_equal(matrix, MATRIX)


def test_a_table_of_numbers_alone_keeps_its_precision():
    dense = Encoder(FEATURES[3:])(MATRIX[:, 3:].astype(np.float32))
    assert dense.tolist() == [[0.5], [0], [-1]]
    assert dense.dtype == np.float32


def test_torch_and_numba_encode_as_numpy_does():
    torch = pytest.importorskip("torch")
    encoder = Encoder(FEATURES)
    assert encoder(torch.asarray(MATRIX)).tolist() == DENSE
    in_kernel = njit(lambda value, code, mean, std: encode_value(value, code, mean, 1 / std))
    columns = MATRIX[:, encoder.owners], encoder.codes, encoder.mean, encoder.std
    assert np.vectorize(in_kernel)(*columns).tolist() == DENSE


def test_a_robust_encoder_warps_the_numbers_and_leaves_its_extra_column_empty():
    warp = np.tile([[10.0], [4.0], [0.5], [2.0]], len(FEATURES))
    wanted = np.pad(DENSE, [(0, 0), (0, 1)])
    wanted[:, [0, 6]] = np.nan_to_num((np.arcsinh((MATRIX[:, [0, 3]] - 10) / 4) - 0.5) / 2)
    encoder = RobustEncoder(FEATURES, warp, extra_columns=1)
    np.testing.assert_allclose(encoder(MATRIX), wanted, atol=1e-6)
    assert encoder.owners.tolist() == [0, 0, 1, 1, 1, 2, 3, 4]


def test_a_robust_encoder_centres_each_number_on_its_median_and_gives_it_unit_variance():
    matrix = np.array([[1, 5, np.nan], [2, 5, 0], [4, 5, 0], [90, 5, 6]])
    encoder = RobustEncoder.fitted([Feature(name=name, type="number") for name in "abc"], matrix)
    assert encoder.warp[:2].tolist() == [[3, 0, 0], [3, 1, 12]]
    first = encoder(matrix)[:, 0]
    assert (first.mean(), first.std()) == pytest.approx((0, 1), abs=1e-6)


@pytest.mark.parametrize("warp", [np.zeros((4, 4)), np.ones((4, 3)), np.full((4, 4), np.inf)])
def test_a_damaged_warp_is_refused(warp):
    with pytest.raises(DamagedModel):
        RobustEncoder.restore(FEATURES, warp)
