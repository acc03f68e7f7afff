"""A lone value far from all the others, as a typing slip leaves."""

import numpy as np

from hotwash.schemas.arrays import FloatArray

# An outlier lies this many times the range of all other values beyond them. A decimal point in the
# wrong place, on one of the larger values, goes further than that.
_MIN_GAP = 5
# With fewer values, their range says too little about the next one.
_MIN_VALUES = 20


def winsorise(values: FloatArray) -> FloatArray:
    """Bring the least and the greatest of `values` in to their neighbours, if they are outliers.

    Two such rows may be a rare case that matters, so only a single one at each end counts.
    """
    if len(values) < _MIN_VALUES:
        return values
    least, second_least, second_greatest, greatest = np.sort(values)[[0, 1, -2, -1]]
    gap = _MIN_GAP * (second_greatest - second_least) or np.inf
    low = second_least if second_least - least > gap else least
    high = second_greatest if greatest - second_greatest > gap else greatest
    return values.clip(low, high)
