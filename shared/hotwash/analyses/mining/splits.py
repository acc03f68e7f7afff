"""Where a column of numbers is cut into levels."""

import math

from hotwash.learning.bins import equal_frequency_cuts
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.mining import Split

_DIGITS = range(3, 16)
"""The significant digits of a printed cut: three read easily, and a double holds fifteen."""


def cut_points(ordered: FloatArray, split: Split) -> list[float]:
    """The cuts that `split` names, for the ascending values `ordered`, each with few digits."""
    if split == "midrange":
        cuts = [midrange(ordered)]
    else:
        cuts = equal_frequency_cuts(ordered, bins=2 if split == "median" else 3).tolist()
    return [_rounded(ordered, cut) for cut in cuts]


def midrange(ordered: FloatArray) -> float:
    """The paper's cut between low and high (its step 1): (min + max) / 2 of `ordered`."""
    return float(ordered[0] / 2 + ordered[-1] / 2)


def _rounded(ordered: FloatArray, cut: float) -> float:
    """`cut`, rounded up to the fewest digits that part the values exactly as it does."""
    low_rows = ordered.searchsorted(cut, "right")
    for digits in _DIGITS:
        rounded = float(f"{cut:.{digits}g}")
        if rounded < cut:
            last_digit = 10.0 ** (math.floor(math.log10(abs(cut))) - digits + 1)
            rounded = float(f"{rounded + last_digit:.{digits}g}")
        if ordered.searchsorted(rounded, "right") == low_rows:
            return rounded
    return cut
