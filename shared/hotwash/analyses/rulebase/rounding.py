"""Cut points that a person would write."""

import math
from decimal import Decimal

_MAX_DIGITS = 17
"""This many significant digits tell any two doubles apart."""


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`, and of those the most central."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, coarsest + _MAX_DIGITS + 1):
        if low <= (cut := round(middle, digits)) <= high:
            return cut
    return low


def cut_between(below: float, above: float) -> float:
    """A round cut that `below` is at or under, and `above` is over.

    It lies in the middle half of the gap, unless that takes more decimals than the values have.
    """
    below = float(below)
    above = float(above)
    # Dividing first keeps the difference from overflowing.
    margin = above / 4 - below / 4
    cut = roundest(below + margin, above - margin)
    finer = _decimals(cut) > max(_decimals(below), _decimals(above))
    return below if finer or not below <= cut < above else cut


def _decimals(value: float) -> int:
    return max(0, -int(Decimal(repr(value)).normalize().as_tuple().exponent))
