"""Gaussian-process regression with one length scale for each feature.

Screening and threat scoring share it. Several outputs share one kernel. The signal's
variance is solved for in closed form, which leaves the length scales and the share of noise.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import lapack

from hotwash.jit import compiled
from hotwash.learning.gaussian_process.newton import Slopes, climb
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.schemas.arrays import FloatArray, IntArray

_LOG_SCALE_BOUNDS = (-9.0, 3.0)
LOG_NOISE_BOUNDS = (-13.0, 5.0)
_LEAST_ROUGH_NOISE = 5e-4
"""Above this, the noise hides the rounding of single precision in the correlations."""


@dataclass(frozen=True)
class Kernel:
    log_scales: FloatArray
    """The log of one over each feature's length scale."""
    log_noise: float
    """The log of the noise's variance over the signal's."""

    @classmethod
    def initial(cls, features: int) -> "Kernel":
        """With little noise, since a search that starts with more explains weak features away."""
        return cls(np.full(features, -0.5 * np.log(4.0 * features)), -5.0)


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


class Regression:
    """The process and its evidence. The inverse, which takes twice as long, waits until needed.

    `targets` has shape (rows, outputs), and `owners` is `Dense.owners`. A `rough` one is for a
    search: it takes about half the time, in single precision wherever the noise allows.
    """

    def __init__(
        self,
        dense: FloatArray,
        owners: IntArray,
        targets: FloatArray,
        kernel: Kernel,
        rough: bool = False,
    ) -> None:
        scales, mean = np.exp(kernel.log_scales)[owners], targets.mean(axis=0)
        points, centred = dense * scales, targets - mean
        self._noise, self._rough = float(np.exp(kernel.log_noise)), rough
        # Distances come from products, so their rounding grows with the points' norms.
        norm = np.einsum("ij,ij->i", points, points).max() if rough else np.inf
        single = self._noise > _LEAST_ROUGH_NOISE * (1 + norm)
        points = points.astype(np.float32 if single else np.float64, order="C", copy=False)
        self._work = _workspace(points)
        np.fill_diagonal(self._work[0], 1.0 + self._noise)
        factor = _in_place("potrf", self._work[0].T)
        solve = lapack.spotrs if single else lapack.dpotrs
        weights = np.ascontiguousarray(solve(factor, centred, lower=True)[0])
        self.process = Process(scales, points, weights, mean)
        self.variance = max(float(np.sum(weights * centred)) / centred.size, 1e-300)
        fit = len(points) * (np.log(2 * np.pi * self.variance) + 1)
        volume = np.log(np.diag(factor), dtype=np.float64).sum()
        self.log_evidence = float(-centred.shape[1] * (fit / 2 + volume))

    @cached_property
    def posterior(self) -> Posterior:
        process = self.process
        if self._rough:
            # Rounding upsets the factoring far more than what follows it.
            self._work = _single(self._work)
            process = Process(*(a.astype(np.float32, copy=False) for a in vars(process).values()))
        precision = _in_place("potri", self._work[0].T).T
        _mirror(precision)
        return Posterior(process, precision, self.variance, self.log_evidence)

    def slopes(self, moves: FloatArray, columns: IntArray, parameters: IntArray) -> Slopes:
        """The evidence's slopes in some parameters, and then in the log noise.

        Each of `moves` says how one of the points' `columns` changes with one of `parameters`.
        The curvature is the average information of Gilmour, Thompson and Cullis. It needs only
        the change in K·weights, and so adds little to the cost of the gradient.
        """
        pull, by_noise = _pull(self.posterior, self._work)
        process, decay = self.posterior.process, self._work[1]
        points, weights = process.points, process.weights
        moves = points if moves is self.process.points else moves.astype(points.dtype, copy=False)
        owned = np.eye(parameters.max(initial=-1) + 1, dtype=points.dtype)[parameters]
        gradient = np.einsum("ij,ij->j", _by_columns(pull, points)[:, columns], moves) @ owned
        moved = points[:, columns]
        products = (moved * moves) @ owned
        size = owned.shape[1] + 1
        information, overlap = np.zeros((size, size)), np.zeros((1, size))
        for weight in weights.T[:, :, None]:
            by_points = (decay @ (weight * points))[:, columns]
            by_moves = by_points if moves is points else decay @ (weight * moves)
            change = (moved * by_moves + moves * by_points) @ owned
            change -= products * (decay @ weight) + decay @ (weight * products)
            change = np.hstack([5.0 / 3.0 * change, self._noise * weight])
            information += change.T @ (self.posterior.precision @ change)
            overlap += weight.T @ change
        # What the signal's variance can absorb tells nothing about the other parameters.
        information -= overlap.T @ overlap / (self.variance * weights.size)
        return np.append(gradient, by_noise * self._noise), information / (2 * self.variance)


def condition(
    dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel
) -> Posterior:
    posterior = Regression(dense, owners, targets, kernel).posterior
    # A view would keep the whole workspace alive.
    return replace(posterior, precision=posterior.precision.copy())


def relevance_slopes(posterior: Posterior, columns: FloatArray) -> FloatArray:
    """How fast the log evidence grows with the squared scale of each column, were it added."""
    pull, _ = _pull(posterior, _workspace(posterior.process.points))
    columns = columns.astype(pull.dtype, copy=False)
    return 0.5 * np.einsum("ij,ij->j", _by_columns(pull, columns), columns)


def fit_kernel(
    dense: FloatArray,
    owners: IntArray,
    targets: FloatArray,
    start: Kernel,
    steps: int = 40,
    spread: float | None = None,
    least_log_noise: float = LOG_NOISE_BOUNDS[0],
    rough: bool = False,
) -> Kernel:
    """Maximise the evidence. `spread` is a normal prior's width on log scales about their mean."""
    count = len(start.log_scales)
    prior = np.zeros((count + 1, count + 1))
    if spread is not None:
        prior[:-1, :-1] = (np.eye(count) - 1 / count) / spread**2

    def height(theta: FloatArray) -> tuple[float, Callable[[], Slopes]]:
        fit = Regression(dense, owners, targets, Kernel(theta[:-1], theta[-1]), rough)

        def slopes() -> Slopes:
            gradient, curvature = fit.slopes(fit.process.points, np.arange(len(owners)), owners)
            return gradient - prior @ theta, curvature + prior

        return fit.log_evidence - float(theta @ prior @ theta) / 2, slopes

    bounds = [_LOG_SCALE_BOUNDS] * count + [(least_log_noise, LOG_NOISE_BOUNDS[1])]
    theta = climb(height, np.append(start.log_scales, start.log_noise), np.array(bounds), steps)
    return Kernel(theta[:-1], float(theta[-1]))


def _in_place(routine: str, lower: FloatArray) -> FloatArray:
    """Run LAPACK on a Fortran-ordered triangle. Unlike SciPy's wrappers, ctypes frees the GIL."""
    routine = ("s" if lower.dtype == np.float32 else "d") + routine
    address = get_cython_function_address("scipy.linalg.cython_lapack", routine)
    size, status = ctypes.byref(ctypes.c_int(len(lower))), ctypes.byref(ctypes.c_int())
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)(
        b"L", size, lower.ctypes.data, size, status
    )
    return lower


def _workspace(points: FloatArray) -> FloatArray:
    """Three matrices over the rows: `matern(r)`, its decay (1 + r)·exp(−r), and a spare.

    As one block they are recycled by the allocator. Apart, they go back to the system after each
    evaluation, and faulting their pages in again takes a third of the time.
    """
    work = np.empty((3, len(points), len(points)), points.dtype)
    np.matmul(points, (-10.0 * points).T, out=work[0])
    # The cap keeps exp(−r) and its products out of the subnormal numbers, which are very slow.
    cap = points.dtype.type(25 if points.dtype == np.float32 else 60)
    _negative_distances(work[0], 5.0 * np.einsum("ij,ij->i", points, points), cap)
    _finish_matern(work[0], np.exp(work[0], out=work[1]))
    return work


def _single(work: FloatArray) -> FloatArray:
    if work.dtype == np.float32:
        return work
    single = np.empty(work.shape, np.float32)
    single[:2] = work[:2]
    return single


def _pull(posterior: Posterior, work: FloatArray) -> tuple[FloatArray, float]:
    """The evidence's slope in each pair's squared distance, over −5/12, and in the noise."""
    weights, (_, decay, pull) = posterior.process.weights, work
    np.dot(weights, weights.T / posterior.variance, out=pull)
    by_noise = 0.5 * float(np.trace(pull) - weights.shape[1] * np.trace(posterior.precision))
    _weigh(pull, posterior.precision, pull.dtype.type(weights.shape[1]), decay)
    return pull, by_noise


def _by_columns(pull: FloatArray, columns: FloatArray) -> FloatArray:
    """The evidence's slope in each entry of `columns`, were they among the process's points.

    Σⱼ wᵢⱼ (xᵢ − xⱼ) is one matrix product for all columns, so no rows × rows matrix is built for
    each.
    """
    return -5.0 / 3.0 * (pull.sum(axis=1)[:, None] * columns - pull @ columns)


def _both_precisions(types: str) -> list[str]:
    return [f"({types.replace('real', real)},)" for real in ("float32", "float64")]


@compiled(fastmath=True, ahead=_both_precisions("real[:, ::1], real[::1], real"))
def _negative_distances(products: FloatArray, norms: FloatArray, cap: float) -> None:
    for i in range(len(norms)):
        for j in range(len(norms)):
            products[i, j] = -min(np.sqrt(abs(products[i, j] + norms[i] + norms[j])), cap)


@compiled(fastmath=True, ahead=_both_precisions("real[:, ::1], real[:, ::1]"))
def _finish_matern(negative: FloatArray, exponential: FloatArray) -> None:
    one, three = np.float32(1), np.float32(3)
    for i in range(len(negative)):
        for j in range(len(negative)):
            r, e = -negative[i, j], exponential[i, j]
            negative[i, j] = (one + r * (one + r / three)) * e
            exponential[i, j] = (one + r) * e


@compiled(fastmath=True, ahead=_both_precisions("real[:, ::1], real[:, ::1], real, real[:, ::1]"))
def _weigh(outer: FloatArray, precision: FloatArray, outputs: float, decay: FloatArray) -> None:
    for i in range(len(outer)):
        for j in range(len(outer)):
            outer[i, j] = (outer[i, j] - outputs * precision[i, j]) * decay[i, j]


@compiled(ahead=_both_precisions("real[:, ::1]"))
def _mirror(upper: FloatArray) -> None:
    for i in range(len(upper)):
        for j in range(i):
            upper[i, j] = upper[j, i]
