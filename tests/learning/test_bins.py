import numpy as np
import pytest

from hotwash.learning.bins import equal_frequency_cuts


@pytest.mark.parametrize("bins", [2, 3, 16])
def test_distinct_values_are_cut_at_numpys_quantiles(bins):
    ordered = np.sort(np.random.default_rng(0).normal(size=960))
    quantiles = np.quantile(ordered, np.arange(1, bins) / bins, method="inverted_cdf")
    assert equal_frequency_cuts(ordered, bins).tolist() == quantiles.tolist()


def test_a_weight_counts_as_that_many_repeats():
    distinct = np.arange(50.0)
    weights = np.random.default_rng(0).integers(1, 30, 50)
    repeated = equal_frequency_cuts(np.repeat(distinct, weights), 8)
    assert equal_frequency_cuts(distinct, 8, weights).tolist() == repeated.tolist()


def test_a_very_common_value_gets_a_bin_to_itself():
    ordered = np.sort(np.concatenate([np.arange(-20.0, 21.0), np.zeros(200)]))
    assert equal_frequency_cuts(ordered, 4).tolist() == [-1, 0]


def test_a_constant_has_no_cuts():
    assert not len(equal_frequency_cuts(np.ones(9), 4))
