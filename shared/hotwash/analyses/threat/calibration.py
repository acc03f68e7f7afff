"""Interval widths, from the errors that a model makes on rows that it has not seen."""

from dataclasses import replace
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.predictor.spread import Spread
from hotwash.schemas.arrays import FloatArray, IntArray

COVERAGES = np.array([0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.965, 0.98, 0.99])
_MOST_PAIRED, _CELLS = 128, 1 << 17
_LEAST_WIDENING = 0.05


def blank_changes(model: Threat, matrix: FloatArray) -> FloatArray:
    """How each score moves when each attribute in turn is blank."""
    width = matrix.shape[1]
    blanked, scores = np.eye(width + 1, width, -1, dtype=bool), []
    for rows in np.array_split(matrix, min(len(matrix), 1 + matrix.size * width // _CELLS)):
        scores.append(
            model.path_scores(np.where(blanked, np.nan, rows[:, None]).reshape(-1, width))
        )
    paths = np.concatenate(scores).reshape(len(matrix), -1)
    return paths[:, 1:] - paths[:, :1]


def calibrate(
    matrix: FloatArray, errors: FloatArray, rows: IntArray, changes: FloatArray
) -> Spread:
    """Widen for each blank by as much as blanking that attribute worsens the held-out errors.

    `changes` are the `blank_changes` of some `rows` of the matrix.
    """
    whole = np.maximum(bounds(errors), 1e-9)
    extras = []
    for change, known in zip(changes.T, np.isfinite(matrix[rows]).T, strict=True):
        least = (_LEAST_WIDENING * whole) ** 2
        if known.any():
            before, moved = errors[rows[known]], change[known]
            worsening = bounds(before + moved) ** 2 - bounds(before) ** 2
            least = np.maximum(least, np.maximum(worsening, 0.5 * bounds(moved) ** 2))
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
    count = len(errors)
    sizes = np.interp(COVERAGES * (count + 1) - 1, np.arange(count), np.sort(np.abs(errors)))
    return sizes * _extension(count)


@lru_cache
def _extension(count: int) -> FloatArray:
    normal = np.vectorize(lambda share: NormalDist().inv_cdf((1 + share) / 2))
    return normal(COVERAGES) / normal(np.minimum(COVERAGES, count / (count + 1)))
