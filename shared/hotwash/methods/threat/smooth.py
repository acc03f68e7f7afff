"""A Gaussian process as one part of a model. It learns smooth effects from very few rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular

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
# Scoring a row costs time for each point and each of its columns.
_MOST_POINTS, _MOST_POINT_CELLS = 1024, 40_000


def smooth(coded: Coded, target: FloatArray, splits: Sequence[Split], progress: Progress) -> Trial:
    folds = []
    for index, (train, _) in enumerate(splits):
        progress(index / len(splits), "Fitting a Gaussian process")
        folds.append(_fit(coded, target, train))
    return Trial(folds, lambda progress: _fit(coded, target, np.arange(len(target))))


def length_scales(coded: Coded, dense: FloatArray, target: FloatArray) -> Kernel:
    """A prior keeps the scales near each other, which matters when rows are few."""
    start = Kernel.initial(len(coded.features))
    return fit_kernel(dense, coded.dense.owners, target[:, None], start, spread=1.0)


def _fit(coded: Coded, target: FloatArray, rows: IntArray) -> Blend:
    """Regress on the kernel at some of the rows. With all of them, this is the exact process."""
    few = sample(rows, _KERNEL_ROWS, coded.seed)
    kernel = length_scales(coded, coded.weighted_dense(few), target[few])
    scales = (np.exp(kernel.log_scales) * coded.weights)[coded.dense.owners]

    rows = sample(rows, _MOST_ROWS, coded.seed)
    scaled, mean = coded.dense(coded.matrix[rows]) * scales, target[rows].mean()
    points = np.unique(scaled, axis=0)
    most = np.clip(_MOST_POINT_CELLS // len(scales), 256, _MOST_POINTS)
    points = points[sample(np.arange(len(points)), most, coded.seed)]
    ridge = np.eye(len(points))
    factor = cholesky(matern(distances(points, points)) + 1e-8 * ridge, lower=True)
    basis = solve_triangular(factor, matern(distances(points, scaled)), lower=True)
    gram = basis @ basis.T + np.exp(kernel.log_noise) * ridge
    inner = solve(gram, basis @ (target[rows] - mean), assume_a="pos")
    weights = solve_triangular(factor.T, inner)[:, None]
    process = Process(scales, points, weights, np.zeros(1))
    return Blend(coded.features, Trees.joined([], mean), process=process)
