"""Gaussian-process regression with one length scale for each feature.

Screening, threat scoring and labeling share it. Several outputs share one kernel. The signal's
variance is solved for in closed form, which leaves the length scales and the share of noise.
"""

import ctypes
from dataclasses import dataclass, replace

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import lapack
from scipy.optimize import minimize

from hotwash.jit import compiled
from hotwash.models.process import Process
from hotwash.schemas.arrays import FloatArray, IntArray

_LOG_SCALE_BOUNDS = (-9.0, 3.0)
LOG_NOISE_BOUNDS = (-13.0, 5.0)


@dataclass(frozen=True)
class Kernel:
    log_scales: FloatArray
    """The log of one over each feature's length scale."""
    log_noise: float
    """The log of the noise's variance over the signal's."""

    @classmethod
    def initial(cls, features: int) -> "Kernel":
        return cls(np.full(features, -0.5 * np.log(4.0 * features)), np.log(0.1))


@dataclass(frozen=True)
class Posterior:
    """A process conditioned on its training rows."""

    process: Process
    precision: FloatArray
    """The inverse of the training rows' correlation matrix, noise included."""
    variance: float
    """The signal's variance."""
    log_evidence: float

    def leave_one_out_errors(self) -> FloatArray:
        """Each training target less its prediction from all the other rows."""
        return self.process.weights / np.diag(self.precision)[:, None]


def condition(
    dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel
) -> Posterior:
    """Condition on `targets`, of shape (rows, outputs). `owners` is `Dense.owners`."""
    posterior = _condition(dense, owners, targets, kernel)[0]
    return replace(posterior, precision=posterior.precision.copy())


def evidence_and_gradient(
    dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel
) -> tuple[float, FloatArray]:
    """The log evidence, and its gradient in the log scales and then the log noise."""
    evidence, by_points, by_noise = evidence_and_slopes(dense, owners, targets, kernel)
    by_column = np.einsum("ij,ij->j", by_points, dense)
    return evidence, np.append(np.bincount(owners, by_column, len(kernel.log_scales)), by_noise)


def evidence_and_slopes(
    dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel
) -> tuple[float, FloatArray, float]:
    """The log evidence, and its slope in each entry of `dense` and in the log noise."""
    posterior, work = _condition(dense, owners, targets, kernel)
    pull, by_noise = _pull(posterior, work)
    by_dense = _by_columns(pull, posterior.process.points) * posterior.process.scales
    return posterior.log_evidence, by_dense, by_noise * np.exp(kernel.log_noise)


def log_evidence(dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel) -> float:
    """The log evidence alone, which needs no inverse and so takes a third of the time."""
    factor, _ = _cholesky(dense * np.exp(kernel.log_scales)[owners], kernel.log_noise)
    return _solve(factor, targets - targets.mean(axis=0))[2]


def relevance_slopes(posterior: Posterior, columns: FloatArray) -> FloatArray:
    """How fast the log evidence grows with the squared scale of each column, were it added."""
    pull, _ = _pull(posterior, _workspace(posterior.process.points))
    return 0.5 * np.einsum("ij,ij->j", _by_columns(pull, columns), columns)


def fit_kernel(
    dense: FloatArray,
    owners: IntArray,
    targets: FloatArray,
    start: Kernel,
    steps: int = 40,
    spread: float | None = None,
    least_log_noise: float = LOG_NOISE_BOUNDS[0],
) -> Kernel:
    """Maximise the evidence. `spread` is a normal prior's width on log scales about their mean."""

    def loss(theta: FloatArray) -> tuple[float, FloatArray]:
        kernel = Kernel(theta[:-1], theta[-1])
        value, gradient = evidence_and_gradient(dense, owners, targets, kernel)
        if spread is not None:
            offsets = (theta[:-1] - theta[:-1].mean()) / spread
            value -= 0.5 * float(offsets @ offsets)
            gradient[:-1] -= offsets / spread
        return -value, -gradient

    bounds = [_LOG_SCALE_BOUNDS] * len(start.log_scales) + [(least_log_noise, LOG_NOISE_BOUNDS[1])]
    theta = minimize(
        loss,
        np.append(start.log_scales, start.log_noise),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxfun": steps, "maxiter": steps, "ftol": 1e-5},
    ).x
    return Kernel(theta[:-1], float(theta[-1]))


def _condition(
    dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel
) -> tuple[Posterior, FloatArray]:
    """The posterior, and the `_workspace` that its slopes need."""
    scales = np.exp(kernel.log_scales)[owners]
    points = dense * scales
    factor, work = _cholesky(points, kernel.log_noise)
    mean = targets.mean(axis=0)
    weights, variance, evidence = _solve(factor, targets - mean)
    precision = _in_place("dpotri", factor).T
    _mirror(precision)
    return Posterior(Process(scales, points, weights, mean), precision, variance, evidence), work


def _cholesky(points: FloatArray, log_noise: float) -> tuple[FloatArray, FloatArray]:
    work = _workspace(points)
    np.fill_diagonal(work[0], 1.0 + np.exp(log_noise))
    return _in_place("dpotrf", work[0].T), work


def _in_place(routine: str, lower: FloatArray) -> FloatArray:
    """Run LAPACK on a Fortran-ordered triangle. Unlike SciPy's wrappers, ctypes frees the GIL."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", routine)
    size, status = ctypes.byref(ctypes.c_int(len(lower))), ctypes.byref(ctypes.c_int())
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)(
        b"L", size, lower.ctypes.data, size, status
    )
    return lower


def _solve(factor: FloatArray, centred: FloatArray) -> tuple[FloatArray, float, float]:
    """The weights, the signal's variance and the log evidence."""
    rows, outputs = centred.shape
    weights = np.ascontiguousarray(lapack.dpotrs(factor, centred, lower=True)[0])
    variance = max(float(np.sum(weights * centred)) / centred.size, 1e-300)
    log_determinant = 2.0 * np.log(np.diag(factor)).sum()
    evidence = -0.5 * outputs * (rows * (np.log(2 * np.pi * variance) + 1) + log_determinant)
    return weights, variance, float(evidence)


def _workspace(points: FloatArray) -> FloatArray:
    """Three matrices over the rows: `matern(r)`, its decay (1 + r)·exp(−r), and a spare.

    As one block they are recycled by the allocator. Apart, they go back to the system after each
    evaluation, and faulting their pages in again takes a third of the time.
    """
    points = np.ascontiguousarray(points, dtype=np.float64)
    work = np.empty((3, len(points), len(points)))
    np.matmul(points, (-10.0 * points).T, out=work[0])
    _negative_distances(work[0], 5.0 * np.einsum("ij,ij->i", points, points))
    _finish_matern(work[0], np.exp(work[0], out=work[1]))
    return work


def _pull(posterior: Posterior, work: FloatArray) -> tuple[FloatArray, float]:
    """The evidence's slope in each pair's squared distance, over −5/12, and in the noise."""
    weights, (_, decay, pull) = posterior.process.weights, work
    np.dot(weights, weights.T / posterior.variance, out=pull)
    by_noise = 0.5 * float(np.trace(pull) - weights.shape[1] * np.trace(posterior.precision))
    _weigh(pull, posterior.precision, float(weights.shape[1]), decay)
    return pull, by_noise


def _by_columns(pull: FloatArray, columns: FloatArray) -> FloatArray:
    """The evidence's slope in each entry of `columns`, were they among the process's points.

    Σⱼ wᵢⱼ (xᵢ − xⱼ) is one matrix product for all columns, so no rows × rows matrix is built for
    each.
    """
    return -5.0 / 3.0 * (pull.sum(axis=1)[:, None] * columns - pull @ columns)


@compiled(fastmath=True)
def _negative_distances(products: FloatArray, norms: FloatArray) -> None:
    for i in range(len(norms)):
        for j in range(len(norms)):
            # The cap keeps exp(−r) out of the subnormal numbers, which are very slow.
            products[i, j] = -min(np.sqrt(abs(products[i, j] + norms[i] + norms[j])), 60.0)


@compiled(fastmath=True)
def _finish_matern(negative: FloatArray, exponential: FloatArray) -> None:
    for i in range(len(negative)):
        for j in range(len(negative)):
            r, e = -negative[i, j], exponential[i, j]
            negative[i, j] = (1.0 + r * (1.0 + r * (1.0 / 3.0))) * e
            exponential[i, j] = (1.0 + r) * e


@compiled(fastmath=True)
def _weigh(outer: FloatArray, precision: FloatArray, outputs: float, decay: FloatArray) -> None:
    for i in range(len(outer)):
        for j in range(len(outer)):
            outer[i, j] = (outer[i, j] - outputs * precision[i, j]) * decay[i, j]


@compiled
def _mirror(upper: FloatArray) -> None:
    for i in range(len(upper)):
        for j in range(i):
            upper[i, j] = upper[j, i]
