"""A Gaussian process as one part of a model. It learns smooth effects from very few rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack, solve, solve_triangular

from hotwash.methods.analysis import Progress
from hotwash.methods.gaussian_process import Kernel, fit_kernel
from hotwash.methods.threat.assembly import Trial
from hotwash.methods.threat.coded import Coded
from hotwash.methods.threat.problem import Split, sample
from hotwash.models.blend import Blend
from hotwash.models.process import Process, distances, matern
from hotwash.models.trees import Trees
from hotwash.schemas.arrays import FloatArray, IntArray

_KERNEL_ROWS, _MOST_ROWS = 400, 8192
# Scoring a row costs time for each landmark and each of its columns.
_MOST_LANDMARKS, _MOST_LANDMARK_CELLS = 1024, 40_000
_SLACK = 0.03


def smooth(coded: Coded, target: FloatArray, splits: Sequence[Split], progress: Progress) -> Trial:
    kernels, folds = [], []
    for index, (train, _) in enumerate(splits):
        progress(index / len(splits), "Fitting a Gaussian process")
        kernels.append(length_scales(coded, target, train))
        folds.append(_regress(coded, target, train, kernels[-1]))

    def refit(progress: Progress) -> Blend:
        # The intervals trust the folds, so the search starts with all that any fold found.
        scales = np.max([kernel.log_scales for kernel in kernels], axis=0)
        start = Kernel(scales, min(kernel.log_noise for kernel in kernels))
        rows = np.arange(len(target))
        return _regress(coded, target, rows, length_scales(coded, target, rows, start))

    return Trial(folds, refit)


def length_scales(
    coded: Coded, target: FloatArray, rows: IntArray, start: Kernel | None = None
) -> Kernel:
    """A prior keeps the scales near each other, which matters when rows are few."""
    rows, start = sample(rows, _KERNEL_ROWS, coded.seed), start or Kernel.initial(len(coded.signs))
    dense = coded.weighted_dense(rows)
    return fit_kernel(dense, coded.dense.owners, target[rows, None], start, spread=1.0)


def _regress(coded: Coded, target: FloatArray, rows: IntArray, kernel: Kernel) -> Blend:
    """Regress on the kernel at a few landmarks, which is nearly the exact process."""
    scales = (np.exp(kernel.log_scales) * coded.weights)[coded.dense.owners]
    rows, noise = sample(rows, _MOST_ROWS, coded.seed), np.exp(kernel.log_noise)
    scaled, mean = coded.dense(coded.matrix[rows]) * scales, target[rows].mean()
    candidates = scaled[sample(np.arange(len(rows)), _MOST_LANDMARKS, coded.seed)]
    points, factor = _landmarks(candidates, noise)
    basis = solve_triangular(factor, matern(distances(points, scaled)), lower=True)
    gram = basis @ basis.T + noise * np.eye(len(points))
    inner = solve(gram, basis @ (target[rows] - mean), assume_a="pos")
    process = Process(scales, points, solve_triangular(factor.T, inner)[:, None], np.zeros(1))
    return Blend(coded.features, Trees.joined([], mean), process=process)


def _landmarks(points: FloatArray, noise: float) -> tuple[FloatArray, FloatArray]:
    """Points that pin down the others to well within the noise, and their Cholesky factor.

    Pivoting takes next the point that those so far predict worst.
    """
    correlation = matern(distances(points, points))
    factor, order, rank, _ = lapack.dpstrf(correlation, tol=_SLACK * min(noise, 0.1), lower=True)
    count = min(rank, max(256, _MOST_LANDMARK_CELLS // points.shape[1]))
    return points[order[:count] - 1], np.tril(factor[:count, :count])
