"""Fits the broken lines that bend a process's columns, so that a kink needs no short scale."""

from collections.abc import Callable

import numpy as np

from hotwash.analyses.screening.predictor.warp import Warp, segments
from hotwash.analyses.screening.study import two_valued
from hotwash.learning.gaussian_process import regression as gp
from hotwash.learning.gaussian_process.newton import Slopes, climb
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

_SEGMENTS, _POINTS_PER_SEGMENT, _BEND = 12, 25, 0.35
FEWEST_POINTS = 2 * _POINTS_PER_SEGMENT
_WEAKEST, _STEEPEST, _STEPS = 3.0, 50.0, 12
_LEAST_GAIN = 1.5
# The prior favours flat slopes under a louder signal, which swings wildly away from the points.
_NOISE_ROOM = 1.0
# Under less noise than this, rounding in single precision can stall the search for the bends.
_LEAST_ROUGH_LOG_NOISE = -5.0


def fit_warp(
    dense: FloatArray, owners: IntArray, scores: FloatArray, kernel: gp.Kernel
) -> tuple[Warp, gp.Kernel]:
    """The warp with the most evidence, and the kernel that goes with it.

    A heavy-tailed prior on each bend keeps a column straight, but lets a few bends be sharp. A
    column of 0 and 1, such as a word's, has nothing to bend, and gets a single slope.
    """
    # A factor that is all but switched off could never show the bend that makes it matter.
    log_scales = np.maximum(kernel.log_scales, kernel.log_scales.max() - _WEAKEST)
    count = min(_SEGMENTS, len(dense) // _POINTS_PER_SEGMENT)
    knots = np.quantile(dense, np.arange(1, count) / count, axis=0).T
    bent = ~two_valued(dense)
    sizes = np.where(bent, count, 1)
    columns, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    reach = dense[:, columns]
    reach[:, bent[columns]] = segments(dense[:, bent], knots[bent]).reshape(len(dense), -1)
    moves = reach * np.exp(log_scales)[owners[columns]]
    bends_of = np.pad(_bends(columns, owners[columns], bent[columns]), ((0, 0), (0, 1)))
    rough = kernel.log_noise > _LEAST_ROUGH_LOG_NOISE

    def height(theta: FloatArray) -> tuple[float, Callable[[], Slopes]]:
        warped, bends = np.add.reduceat(reach * theta[:-1], starts, axis=1), bends_of @ theta
        fit = gp.Regression(warped, owners, scores, gp.Kernel(log_scales, theta[-1]), rough)

        def slopes() -> Slopes:
            gradient, curvature = fit.slopes(moves, columns, np.arange(len(columns)))
            ease = 1 / (1 + bends**2)
            gradient -= 2 * (ease * bends) @ bends_of
            return gradient, curvature + 2 * bends_of.T * ease**2 @ bends_of

        return fit.log_evidence - np.log1p(bends**2).sum(), slopes

    noise = np.clip(kernel.log_noise + np.array([-_NOISE_ROOM, _NOISE_ROOM]), *gp.LOG_NOISE_BOUNDS)
    bounds = np.array([(-_STEEPEST, _STEEPEST)] * len(columns) + [noise])
    start = np.append(np.ones(len(columns)), kernel.log_noise)
    theta = climb(height, start, bounds, _STEPS, _LEAST_GAIN)
    slopes = theta[starts[:, None] + np.outer(bent, np.arange(count))]
    return Warp(knots, slopes), gp.Kernel(log_scales, theta[-1])


def _bends(columns: IntArray, factors: IntArray, bent: BoolArray) -> FloatArray:
    """Takes the slopes to each one's step from the last, or from the mean of its factor's words."""
    slopes = np.eye(len(columns))
    fellows = (factors[~bent, None] == factors) & ~bent
    from_mean = slopes[~bent] - fellows / fellows.sum(axis=1, keepdims=True)
    return np.vstack([np.diff(slopes, axis=0)[np.diff(columns) == 0], from_mean]) / _BEND
