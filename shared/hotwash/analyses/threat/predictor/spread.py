"""How wide a score's interval is, and how much each unknown attribute widens it."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numba import njit

from hotwash.errors import InvalidInput
from hotwash.jit import compiled
from hotwash.learning.model import require
from hotwash.schemas.arrays import Array, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Spread:
    """Widths add like standard deviations: in squares, plus a term for each correlated pair."""

    coverages: FloatArray
    """The shares of rows for which there are widths, rising."""
    widths: FloatArray
    """For each coverage: what each blank attribute adds, and last a whole row's half-width."""
    paired: IntArray
    """The attributes whose blanks matter most."""
    overlap: FloatArray
    """For each two of those, the correlation of the errors that their blanks cause."""

    @classmethod
    def unknown(cls, attributes: int) -> Self:
        """No widths yet, for a model of so many `attributes`. Its intervals are NaN."""
        widths = np.full((2, attributes + 1), np.nan)
        return cls(np.array([0.0, 1.0]), widths, np.zeros(0, np.int64), np.zeros((0, 0)))

    @property
    def known(self) -> bool:
        """Whether the widths have been calibrated."""
        return not np.isnan(self.widths).any()

    def at(self, coverage: float) -> tuple[Array, ...]:
        """The arrays that `half_width` takes, for intervals of that `coverage`."""
        least, most = self.coverages[[0, -1]]
        if not isinstance(coverage, Real) or not least <= float(coverage) <= most:
            raise InvalidInput(f"The coverage must be between {least} and {most}.")
        place = np.interp(coverage, self.coverages, np.arange(len(self.coverages)))
        below = self.widths[int(place)]
        above = self.widths[int(np.ceil(place))]
        widths = below + place % 1 * (above - below)
        return widths, self.paired, self.overlap

    def half_widths(self, matrix: FloatArray, coverage: float) -> FloatArray:
        """Half the width of each row's interval at that `coverage`, by its blanks in `matrix`."""
        return _half_widths(np.ascontiguousarray(matrix, np.float64), self.at(coverage))

    def arrays(self) -> dict[str, Array]:
        """What a model file holds of it."""
        return dict(vars(self))

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], attributes: int) -> Self:
        """Rebuild it from a file's `arrays`, for a model of so many `attributes`."""
        coverages = arrays["coverages"].astype(np.float64)
        widths = arrays["widths"].astype(np.float64)
        overlap = arrays["overlap"].astype(np.float64)
        paired = arrays["paired"].astype(np.int64)
        shapes = [array.shape for array in (coverages, widths, paired, overlap)]
        levels = len(coverages)
        count = len(paired)
        fits = shapes == [(levels,), (levels, attributes + 1), (count,), (count, count)]
        require(fits and ((paired >= 0) & (paired < attributes)).all(), "its widths are damaged")
        return cls(coverages, widths, paired, overlap)


@compiled
def _half_widths(matrix: Any, packed: Any) -> Any:
    halves = np.empty(len(matrix))
    for row in range(len(matrix)):
        halves[row] = half_width(matrix, row, packed)
    return halves


@njit(inline="always")
def half_width(matrix: Any, row: int, packed: Any) -> float:
    """Half the interval's width for one `row` of `matrix`. `packed` is from `Spread.at`."""
    widths, paired, overlap = packed
    square = widths[-1] ** 2
    blanks = 0
    for column in range(len(widths) - 1):
        if not np.isfinite(matrix[row, column]):
            square += widths[column] ** 2
            blanks += 1
    for one in range(len(paired) if blanks > 1 else 0):
        if not np.isfinite(matrix[row, paired[one]]):
            for other in range(one):
                if not np.isfinite(matrix[row, paired[other]]):
                    square += 2 * overlap[one, other] * widths[paired[one]] * widths[paired[other]]
    return np.sqrt(square)
