"""Conformal prediction: interval widths from a model's errors on rows that it has not seen."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.stats import halfnorm

from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.predictor.spread import Spread
from hotwash.schemas.arrays import FloatArray, IntArray

# A model stores a width for each of these and interpolates, so they crowd where widths rise fast.
COVERAGES = np.array([0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.965, 0.98, 0.99])
# Only this many attributes keep their blanks' correlations, whose number grows as its square.
_MAX_PAIRED = 128
# How many cells of blanked rows are built at a time: 1 MB, which stays in the cache.
_CHUNK_CELLS = 1 << 17
# Any blank adds at least this share of a whole row's width, so an unknown never costs nothing.
_MIN_WIDENING = 0.05
# On few rows a blank can seem to do no harm by luck, so this share of its squared shift counts.
_MIN_SHIFT_SHARE = 0.5
# Widths are divided by, so none is 0.
_MIN_WIDTH = 1e-9


def blank_changes(model: Threat, matrix: FloatArray) -> FloatArray:
    """How the `model`'s score for each row of `matrix` moves as each attribute in turn is blank."""
    width = matrix.shape[1]
    # Each row is scored whole, and then once with each attribute blank.
    masks = np.eye(width + 1, width, k=-1, dtype=bool)
    chunks = min(len(matrix), 1 + matrix.size * width // _CHUNK_CELLS)
    scores = [
        model.path_scores(np.where(masks, np.nan, rows[:, None]).reshape(-1, width))
        for rows in np.array_split(matrix, chunks)
    ]
    paths = np.concatenate(scores).reshape(len(matrix), -1)
    return paths[:, 1:] - paths[:, :1]


def calibrate(
    matrix: FloatArray, errors: FloatArray, rows: IntArray, changes: FloatArray
) -> Spread:
    """Widen for each blank by as much as blanking that attribute worsens the held-out errors.

    Args:
        matrix: Held-out rows.
        errors: Each one's prediction less its target.
        rows: The positions of those that were blanked.
        changes: Their `blank_changes`.
    """
    whole_row = np.maximum(conformal_quantiles(errors), _MIN_WIDTH)
    widenings = []
    for change, known in zip(changes.T, np.isfinite(matrix[rows]).T, strict=True):
        squared = (_MIN_WIDENING * whole_row) ** 2
        if known.any():
            squared = np.maximum(squared, _squared_widening(errors[rows[known]], change[known]))
        widenings.append(np.sqrt(squared))
    # A higher coverage never has a narrower interval.
    widths = np.maximum.accumulate(np.column_stack([*widenings, whole_row]), axis=0)

    norms = np.linalg.norm(changes, axis=0)
    paired = np.argsort(-norms)[: min(_MAX_PAIRED, np.count_nonzero(norms))]
    directions = changes[:, paired] / norms[paired]
    # Errors that cancel get no credit, so one more blank never narrows an interval.
    spread = Spread(COVERAGES, widths, paired, np.maximum(directions.T @ directions, 0.0))
    if np.isfinite(matrix).all():
        return spread
    # The errors already hold the cost of these rows' own blanks, which must not count twice.
    factors = [
        conformal_quantiles(errors / spread.half_widths(matrix, coverage))[level]
        for level, coverage in enumerate(COVERAGES)
    ]
    widths = widths * np.maximum(factors, _MIN_WIDTH)[:, None]
    return replace(spread, widths=np.maximum.accumulate(widths, axis=0))


def conformal_quantiles(errors: FloatArray) -> FloatArray:
    """For each of `COVERAGES`, the size that a new error like `errors` stays within that often.

    Of n errors, the kth smallest holds a new one k times in n + 1, which is Weibull's plotting
    position. Past the largest, the normal curve extends it.
    """
    return np.quantile(np.abs(errors), COVERAGES, method="weibull") * _tail_factors(len(errors))


def _squared_widening(errors: FloatArray, changes: FloatArray) -> FloatArray:
    """What one attribute's blank adds to the squared half-width, at each coverage."""
    worsening = conformal_quantiles(errors + changes) ** 2 - conformal_quantiles(errors) ** 2
    return np.maximum(worsening, _MIN_SHIFT_SHARE * conformal_quantiles(changes) ** 2)


@lru_cache
def _tail_factors(count: int) -> FloatArray:
    """1 for each coverage that `count` errors can show, and more for a higher one."""
    return halfnorm.ppf(COVERAGES) / halfnorm.ppf(np.minimum(COVERAGES, count / (count + 1)))
