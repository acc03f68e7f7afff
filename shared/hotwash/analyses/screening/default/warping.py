"""Input warping: a piecewise-linear map of each column, fitted with the process that reads it.

A kink or a step in one place then needs no short length scale everywhere.
"""

from collections.abc import Callable

import numpy as np

from hotwash.analyses.screening.predictor.warp import Warp, segments
from hotwash.analyses.screening.study import two_valued
from hotwash.learning.gaussian_process.newton import Derivatives, maximise
from hotwash.learning.gaussian_process.regression import LOG_NOISE_BOUNDS, Kernel, Regression
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

# Each segment adds a parameter for each column, and the search's cost grows with their number.
MAX_SEGMENTS = 12
# A segment with fewer points would have its slope fitted to their noise.
POINTS_PER_SEGMENT = 25
# One segment is a straight line, so a warp needs two.
FEWEST_POINTS = 2 * POINTS_PER_SEGMENT
# The scale of the Cauchy prior on the change of slope at a knot. Every slope starts at 1.
BEND_SCALE = 0.35
# Steep enough for a step within one segment, and a bound on how far the search can run away.
MAX_SLOPE = 50.0
# No factor starts further below the strongest than this, in log scale. One that is all but
# switched off could never show the bend that makes it matter.
MAX_LOG_SCALE_GAP = 3.0
# How far the log noise may move. The prior favours flat slopes under a louder signal, and such a
# process swings wildly away from the points.
MAX_LOG_NOISE_CHANGE = 1.0
# Under less noise than this, rounding in single precision can stall the search for the bends.
MIN_APPROXIMATE_LOG_NOISE = -5.0
# With so many parameters a step is costly, and gains a little from noise alone. So the search has
# fewer steps than a kernel's usual one, and ends at a larger gain in log evidence.
SEARCH_STEPS = 12
SEARCH_TOLERANCE = 1.5


def fit_warp(
    dense: FloatArray, owners: IntArray, scores: FloatArray, kernel: Kernel
) -> tuple[Warp, Kernel]:
    """The warp with the most evidence, and the kernel that goes with it.

    A heavy-tailed prior on each bend keeps a column straight, but lets a few bends be sharp. A
    column of 0 and 1, such as a category's, has nothing to bend, and gets a single slope.

    Args:
        dense: The points' encoded factors. There must be `FEWEST_POINTS` of them.
        owners: The place in the kernel of each column's factor.
        scores: The standardised response, of shape (points, 1).
        kernel: The best kernel without a warp.
    """
    log_scales = np.maximum(kernel.log_scales, kernel.log_scales.max() - MAX_LOG_SCALE_GAP)
    segment_count = min(MAX_SEGMENTS, len(dense) // POINTS_PER_SEGMENT)
    knots = np.quantile(dense, np.arange(1, segment_count) / segment_count, axis=0).T

    # The parameters are every column's slopes, one column after another, and then the log noise.
    bent = ~two_valued(dense)
    slope_counts = np.where(bent, segment_count, 1)
    first_slopes = np.cumsum(slope_counts) - slope_counts
    columns = np.repeat(np.arange(len(bent)), slope_counts)

    # A warped column is the sum of its basis functions, each times its slope.
    basis = dense[:, columns]
    basis[:, bent[columns]] = segments(dense[:, bent], knots[bent]).reshape(len(dense), -1)
    directions = basis * np.exp(log_scales)[owners[columns]]
    to_bends = np.pad(_bend_matrix(columns, owners[columns], bent[columns]), ((0, 0), (0, 1)))
    approximate = kernel.log_noise > MIN_APPROXIMATE_LOG_NOISE

    def log_posterior(theta: FloatArray) -> tuple[float, Callable[[], Derivatives]]:
        warped = np.add.reduceat(basis * theta[:-1], first_slopes, axis=1)
        regression = Regression(warped, owners, scores, Kernel(log_scales, theta[-1]), approximate)
        bends = to_bends @ theta

        def derivatives() -> Derivatives:
            parameters = np.arange(len(columns))
            gradient, curvature = regression.derivatives_along(directions, columns, parameters)
            cauchy = 1 / (1 + bends**2)
            return Derivatives(
                gradient - 2 * (cauchy * bends) @ to_bends,
                curvature + 2 * to_bends.T * cauchy**2 @ to_bends,
            )

        return regression.log_evidence - np.log1p(bends**2).sum(), derivatives

    noise_bounds = kernel.log_noise + np.array([-MAX_LOG_NOISE_CHANGE, MAX_LOG_NOISE_CHANGE])
    bounds = [(-MAX_SLOPE, MAX_SLOPE)] * len(columns) + [noise_bounds.clip(*LOG_NOISE_BOUNDS)]
    start = np.append(np.ones(len(columns)), kernel.log_noise)
    best = maximise(log_posterior, start, np.array(bounds), SEARCH_STEPS, SEARCH_TOLERANCE)
    slopes = best[first_slopes[:, None] + np.outer(bent, np.arange(segment_count))]
    return Warp(knots, slopes), Kernel(log_scales, best[-1])


def _bend_matrix(columns: IntArray, factors: IntArray, bent: BoolArray) -> FloatArray:
    """The linear map from the slopes to the bends, in units of `BEND_SCALE`.

    A bend is a slope's change from the segment before. For a category's column it is the slope's
    difference from the mean over its factor's categories.
    """
    slopes = np.eye(len(columns))
    from_previous = np.diff(slopes, axis=0)[np.diff(columns) == 0]
    same_factor = (factors[~bent, None] == factors) & ~bent
    from_mean = slopes[~bent] - same_factor / same_factor.sum(axis=1, keepdims=True)
    return np.vstack([from_previous, from_mean]) / BEND_SCALE
