"""Interval widths, from the errors that a model makes on rows that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from hotwash.models.spread import Spread
from hotwash.schemas.arrays import FloatArray

COVERAGES = np.array([0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.965, 0.98, 0.99])
_MOST_PAIRED = 128
_LEAST_WIDENING = 0.05


@dataclass(frozen=True)
class HeldOut:
    """Rows, their true values, and a predictor that was fitted without them."""

    matrix: FloatArray
    truth: FloatArray
    predict: Callable[[FloatArray], FloatArray]

    def changes(self) -> FloatArray:
        """How each prediction moves when each attribute in turn is blank."""
        blanked, whole = self.matrix.copy(), self.predict(self.matrix)
        changes = np.empty(self.matrix.shape)
        for column in range(self.matrix.shape[1]):
            blanked[:, column] = np.nan
            changes[:, column] = self.predict(blanked) - whole
            blanked[:, column] = self.matrix[:, column]
        return changes


def calibrate(folds: Sequence[HeldOut]) -> Spread:
    """Widen for each blank by as much as blanking that attribute worsens the held-out errors."""
    matrix = np.vstack([fold.matrix for fold in folds])
    errors = np.concatenate([fold.predict(fold.matrix) - fold.truth for fold in folds])
    changes = np.vstack([fold.changes() for fold in folds])
    whole = np.maximum(bounds(errors), 1e-9)
    extras = []
    for change, known in zip(changes.T, np.isfinite(matrix).T, strict=True):
        least = (_LEAST_WIDENING * whole) ** 2
        if known.any():
            worsening = bounds((errors + change)[known]) ** 2 - bounds(errors[known]) ** 2
            least = np.maximum(least, np.maximum(worsening, 0.5 * bounds(change[known]) ** 2))
        extras.append(np.sqrt(least))
    widths = np.maximum.accumulate(np.column_stack([*extras, whole]), axis=0)

    sizes = np.linalg.norm(changes, axis=0)
    paired = np.argsort(-sizes)[: min(_MOST_PAIRED, np.count_nonzero(sizes))]
    directions = changes[:, paired] / sizes[paired]
    # Errors that cancel get no credit, so one more blank never narrows an interval.
    spread = Spread(COVERAGES, widths, paired, np.maximum(directions.T @ directions, 0.0))
    if np.isfinite(matrix).all():
        return spread
    # The errors already hold the cost of these rows' own blanks, which must not count twice.
    scales = [
        bounds(errors / spread.half_widths(matrix, coverage))[level]
        for level, coverage in enumerate(COVERAGES)
    ]
    widths = widths * np.maximum(scales, 1e-9)[:, None]
    return replace(spread, widths=np.maximum.accumulate(widths, axis=0))


def bounds(errors: FloatArray) -> FloatArray:
    """For each coverage, the size that a new error stays within that often.

    Of n errors, the kth smallest holds a new one k times in n + 1. Past the largest, the normal
    curve extends it.
    """
    reach = np.minimum(COVERAGES, len(errors) / (len(errors) + 1))
    normal = np.vectorize(lambda share: NormalDist().inv_cdf((1 + share) / 2))
    return np.quantile(np.abs(errors), reach, method="weibull") * normal(COVERAGES) / normal(reach)
