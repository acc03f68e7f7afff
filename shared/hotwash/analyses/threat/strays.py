"""A lone value far from all the others, as a typing slip leaves."""

import numpy as np

from hotwash.schemas.arrays import FloatArray

_GAP, _ENOUGH_ROWS = 5, 20


def without_strays(values: FloatArray) -> FloatArray:
    """Bring the least and the greatest value in to their neighbours, if they are that far out.

    Two such rows may be a rare case that matters, so only a single one at each end counts.
    """
    if len(values) < _ENOUGH_ROWS:
        return values
    least, low, high, greatest = np.sort(values)[[0, 1, -2, -1]]
    gap = _GAP * (high - low) or np.inf
    return values.clip(
        low if low - least > gap else least, high if greatest - high > gap else greatest
    )
