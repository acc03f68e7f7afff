"""A Gaussian process as one part of a model. It learns smooth effects from very few rows."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from hotwash.analyses.threat.assembly import Trial
from hotwash.analyses.threat.coded import Coded
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.analyses.threat.problem import Folds, Split, sample, scenarios
from hotwash.learning.gaussian_process.predictor import Process, distances, matern
from hotwash.learning.gaussian_process.regression import Kernel, fit_kernel
from hotwash.learning.threads import on_cores
from hotwash.learning.trees.predictor import Trees
from hotwash.progress import Progress
from hotwash.schemas.arrays import FloatArray, IntArray

_KERNEL_ROWS, _MOST_ROWS = 400, 8192
# With this many scenarios for each length scale, or in all, the scales can't fit single rows, and
# sharing them flatters held-out errors by less than training on four fifths worsens them.
_ROWS_PER_SCALE, _ENOUGH_ROWS = 40, 2000
# Scoring a row costs time for each landmark and each of its columns.
_MOST_LANDMARKS, _MOST_LANDMARK_CELLS = 1024, 40_000
_SLACK = 0.03
_STEP = "Fitting a Gaussian process"


def smooth(
    coded: Coded, target: FloatArray, folds: Folds, rival: float, progress: Progress
) -> Trial:
    everything = np.arange(len(target))

    def regression(rows: IntArray, start: Kernel | None = None) -> _Regression:
        return _Regression(coded, target, rows, length_scales(coded, target, rows, start))

    if scenarios(coded.groups) >= min(_ROWS_PER_SCALE * len(coded.signs), _ENOUGH_ROWS):
        progress(0.0, _STEP)
        shared = regression(everything)
        blends = [shared.blend(train) for train, _ in folds.splits]
        return Trial.of(blends, coded, folds, lambda _: shared.blend(everything))

    def fold(split: Split) -> tuple[Kernel, Blend]:
        own = regression(split[0])
        return own.kernel, own.blend(split[0])

    kernels, own = zip(*on_cores(fold, folds.splits, progress, _STEP), strict=True)
    # The intervals trust the folds, so the last search starts with all that any fold found.
    scales = np.max([kernel.log_scales for kernel in kernels], axis=0)
    start = Kernel(scales, min(kernel.log_noise for kernel in kernels))
    return Trial.of(own, coded, folds, lambda _: regression(everything, start).blend(everything))


def length_scales(
    coded: Coded, target: FloatArray, rows: IntArray, start: Kernel | None = None
) -> Kernel:
    """A prior keeps the scales near each other, which matters when rows are few."""
    rows, start = sample(rows, _KERNEL_ROWS, coded.seed), start or Kernel.initial(len(coded.signs))
    dense = coded.weighted_dense(rows)
    return fit_kernel(dense, coded.dense.owners, target[rows, None], start, spread=1.0)


class _Regression:
    """Regression on the kernel at a few landmarks, which is nearly the exact process."""

    def __init__(self, coded: Coded, target: FloatArray, rows: IntArray, kernel: Kernel) -> None:
        self.kernel, self._features, noise = kernel, coded.features, np.exp(kernel.log_noise)
        self._scales = (np.exp(kernel.log_scales) * coded.weights)[coded.dense.owners]
        self._rows = sample(rows, _MOST_ROWS, coded.seed)
        self._target = target[self._rows]
        scaled = coded.dense(coded.matrix[self._rows]) * self._scales
        candidates = scaled[sample(np.arange(len(scaled)), _MOST_LANDMARKS, coded.seed)]
        self._points, self._factor = _landmarks(candidates, noise)
        correlation = matern(distances(scaled, self._points)).T
        self._basis = solve_triangular(self._factor, correlation, lower=True, check_finite=False)
        self._gram = self._basis @ self._basis.T + noise * np.eye(len(self._points))

    def blend(self, train: IntArray) -> Blend:
        """The process that learns from only these of its rows. Taking the others out is cheap."""
        kept = np.isin(self._rows, train)
        others, mean = self._basis[:, ~kept], self._target[kept].mean()
        along = self._basis @ (kept * (self._target - mean))
        inner = lapack.dposv(self._gram - others @ others.T, along, lower=True)[1]
        weights = solve_triangular(self._factor.T, inner)[:, None]
        process = Process(self._scales, self._points, weights, np.zeros(1))
        return Blend(self._features, Trees.joined([], float(mean)), process=process)


def _landmarks(points: FloatArray, noise: float) -> tuple[FloatArray, FloatArray]:
    """Points that pin down the others to well within the noise, and their Cholesky factor.

    Pivoting takes next the point that those so far predict worst.
    """
    correlation = matern(distances(points, points)).T
    tolerance = _SLACK * min(noise, 0.1)
    factor, order, rank, _ = lapack.dpstrf(correlation, tolerance, lower=True, overwrite_a=True)
    count = min(rank, max(256, _MOST_LANDMARK_CELLS // points.shape[1]))
    return points[order[:count] - 1], np.tril(factor[:count, :count])
