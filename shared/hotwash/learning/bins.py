"""Equal-frequency binning of a column of numbers, for mining's items and the rule search."""

import numpy as np

from hotwash.schemas.arrays import FloatArray


def equal_frequency_cuts(
    ordered: FloatArray, bins: int, weights: FloatArray | None = None
) -> FloatArray:
    """The largest value of each bin but the last, in ascending order.

    Equal values share a bin, so each cut is the gap between two values that lies nearest to its
    quantile. A very common value thus gets a bin to itself, and there may be fewer bins than asked.

    Args:
        ordered: The values in ascending order, with no NaN.
        bins: How many bins to aim for.
        weights: How much each value counts. Unset, each counts 1.
    """
    before_gap = np.flatnonzero(ordered[:-1] < ordered[1:])
    if not len(before_gap):
        return ordered[:0]
    if weights is None:
        weight_below = before_gap + 1.0
        total = float(len(ordered))
    else:
        weight_below = weights.cumsum()[before_gap]
        total = float(weights.sum())
    quantiles = np.arange(1, bins) / bins * total
    upper = weight_below.searchsorted(quantiles).clip(max=len(before_gap) - 1)
    lower = (upper - 1).clip(min=0)
    lower_is_nearer = quantiles - weight_below[lower] < weight_below[upper] - quantiles
    nearest = np.where(lower_is_nearer, lower, upper)
    # Not `np.unique`, whose first call imports `numpy.ma`.
    return ordered[before_gap[sorted(set(nearest.tolist()))]]
