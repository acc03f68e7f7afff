"""Where a column of numbers is cut into levels. Each function takes its values in order."""

import math
from collections.abc import Callable

from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.mining import Split


def midrange(values: FloatArray) -> list[float]:
    """The paper's cut between low and high."""
    return [_tidy_cut(values, float(values[0] / 2 + values[-1] / 2))]


def median(values: FloatArray) -> list[float]:
    return [_quantile_cut(values, 1 / 2)]


def thirds(values: FloatArray) -> list[float]:
    return [_quantile_cut(values, 1 / 3), _quantile_cut(values, 2 / 3)]


SPLITS: dict[Split, Callable[[FloatArray], list[float]]] = {
    "median": median,
    "midrange": midrange,
    "thirds": thirds,
}


def _quantile_cut(values: FloatArray, share: float) -> float:
    """A cut at the quantile. Ties go to whichever side leaves the shares nearer to those asked."""
    wanted = share * len(values)
    value = values[math.ceil(wanted) - 1]
    below, through = int(values.searchsorted(value)), int(values.searchsorted(value, "right"))
    if below and (through == len(values) or wanted - below < through - wanted):
        value = values[below - 1]
    return _tidy_cut(values, float(value))


def _tidy_cut(values: FloatArray, cut: float) -> float:
    """A number near `cut`, with few digits, that parts the values exactly as `cut` does."""
    low_rows = values.searchsorted(cut, "right")
    for digits in range(3, 16):
        rounded = float(f"{cut:.{digits}g}")
        if rounded < cut:
            step = 10.0 ** (math.floor(math.log10(abs(cut))) - digits + 1)
            rounded = float(f"{rounded + step:.{digits}g}")
        if values.searchsorted(rounded, "right") == low_rows:
            return rounded
    return cut
