import numpy as np
import pytest

from hotwash.learning.bitsets import count_both, intersect
from hotwash.learning.packing import count_rows, pack, unpack


@pytest.mark.parametrize("rows", [1, 63, 64, 65, 1000])
def test_bitsets_count_as_boolean_arrays_do(rows):
    flags = np.random.default_rng(rows).random((rows, 2)).T < 0.6
    one, other = pack(flags)
    both = np.empty_like(one)
    assert count_rows(one) == flags[0].sum()
    assert count_both(one, other) == intersect(one, other, both) == flags.all(axis=0).sum()
    assert (unpack(both, rows) == flags.all(axis=0)).all()
