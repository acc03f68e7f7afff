"""The linear algebra that every Gaussian process here shares.

Regression, the sparse approximation and the classifier all build on it. Equation numbers are those
of Rasmussen and Williams, *Gaussian Processes for Machine Learning* (2006). The signal's variance
is factored out: the targets' covariance is variance · (K + noise), where K holds correlations.

SciPy's LAPACK wrappers hold the GIL, so threads take turns at the factorisation and the inverse.
The kernel and the gradient release it.
"""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import LinAlgError, get_lapack_funcs

from hotwash.jit import compiled
from hotwash.learning.gaussian_process.matern import matern, matern_decay
from hotwash.schemas.arrays import FloatArray

# What is added in turn to a diagonal that rounding has left too small, as shares of its mean. The
# last is far above the rounding of single precision, so a matrix that needs more is no covariance.
JITTERS = (0.0, 1e-9, 1e-7, 1e-5, 1e-3)

# The largest r in each precision. The kernel is below rounding there, and further out exp(−r) and
# its products become subnormal numbers, on which a processor is very slow.
_MAX_DISTANCE = {np.float32: np.float32(25), np.float64: np.float64(60)}


class Cholesky:
    """The factorisation L·Lᵀ of a covariance matrix plus noise, with jitter where it needs some.

    Args:
        matrix: A symmetric matrix, which is left as it is.
        noise: What to add to the diagonal: one number, or one for each row.
        out: Memory for the factor, with the matrix's shape and type.

    Raises:
        LinAlgError: The matrix is not positive definite, even with the largest of `JITTERS`.
    """

    def __init__(
        self, matrix: FloatArray, noise: float | FloatArray = 0.0, out: FloatArray | None = None
    ) -> None:
        out = np.empty(matrix.shape, matrix.dtype) if out is None else out
        potrf = get_lapack_funcs("potrf", (out,))
        diagonal = matrix.diagonal()
        for jitter in JITTERS:
            self.jitter = jitter * float(diagonal.mean()) if jitter else 0.0
            out[:] = matrix
            out.flat[:: len(out) + 1] = diagonal + (noise + self.jitter)
            # LAPACK works in place only on column order, which a symmetric matrix's transpose has.
            self._factor, status = potrf(out.T, lower=True, overwrite_a=True, clean=False)
            # Some builds of LAPACK report success on a matrix that holds NaN.
            if status == 0 and np.isfinite(self._factor.diagonal()).all():
                return
        raise LinAlgError("A Gaussian process's covariance matrix is not positive definite.")

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self._factor.diagonal(), dtype=np.float64).sum())

    def solve(self, right_side: FloatArray) -> FloatArray:
        """The inverse of the matrix, times `right_side`."""
        potrs = get_lapack_funcs("potrs", (self._factor,))
        solution, status = potrs(self._factor, right_side, lower=True)
        _check(status)
        return np.ascontiguousarray(solution)

    def into_inverse(self, dtype: DTypeLike) -> FloatArray:
        """The inverse of the matrix, computed in `dtype`. It uses up the factor."""
        factor = self._factor.astype(dtype, copy=False)
        del self._factor
        potri = get_lapack_funcs("potri", (factor,))
        triangle, status = potri(factor, lower=True, overwrite_c=True)
        _check(status)
        _mirror(triangle.T)
        return triangle.T


def _check(status: int) -> None:
    if status != 0:
        raise LinAlgError(f"LAPACK could not use a Cholesky factor (status {status}).")


class KernelMatrix:
    """The kernel between each pair of training points.

    A search builds hundreds of these. So four (points, points) matrices are cut from one block,
    which the allocator recycles, where separate ones would go back to the system each time:

        [ correlations | decay | a posterior's factor, then its precision | sensitivity ]

    Args:
        points: The training rows, divided by their length scales, in single or double precision.
        constant: The variance of a constant term, as a share of the signal's.
    """

    def __init__(self, points: FloatArray, constant: float = 0.0) -> None:
        self.points = points
        block = np.empty((4, len(points), len(points)), points.dtype)
        self.correlations, self.decay, self.factor_memory, self.sensitivity_memory = block

        # These are the steps of `matern.correlations`, in place and with the passes fused.
        np.matmul(points, (-10.0 * points).T, out=self.correlations)
        norms = 5.0 * np.einsum("ij,ij->i", points, points)
        _products_to_exponents(self.correlations, norms, _MAX_DISTANCE[points.dtype.type])
        np.exp(self.correlations, out=self.decay)
        _exponents_to_kernel(self.correlations, self.decay)
        np.fill_diagonal(self.correlations, 1.0)
        if constant:
            self.correlations += constant


class Posterior:
    """A process conditioned on noisy targets, by algorithm 2.1.

    Args:
        kernel: The training points' kernel. Its memory serves one posterior at a time, so read all
            that is needed from this one before making the next.
        targets: Of shape (points, outputs), with a prior mean of 0.
        noise: The noise's variance over the signal's: one number, or one for each point.
        dtype: The precision of the inverse, if that may be lower than the kernel's.
    """

    def __init__(
        self,
        kernel: KernelMatrix,
        targets: FloatArray,
        noise: float | FloatArray,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._cholesky = Cholesky(kernel.correlations, noise, kernel.factor_memory)
        self._log_determinant = self._cholesky.log_determinant
        self._dtype = kernel.points.dtype if dtype is None else dtype
        self.weights = self._cholesky.solve(targets)
        """The book's α. A prediction is these times the kernel at the training points."""
        self.data_fit = float(np.sum(self.weights * targets))
        """yᵀα, summed over the outputs."""

    def log_evidence(self, variance: float) -> float:
        """The log marginal likelihood (2.30), if the signal has this `variance`."""
        points, outputs = self.weights.shape
        complexity = self._log_determinant + points * np.log(2 * np.pi * variance)
        return float(-0.5 * (self.data_fit / variance + outputs * complexity))

    @cached_property
    def precision(self) -> FloatArray:
        """The inverse of K + noise. It costs twice the factorisation, so it waits until needed."""
        return self._cholesky.into_inverse(self._dtype)

    def leave_one_out_residuals(self) -> FloatArray:
        """Each target less its prediction from all the other points (5.12)."""
        return self.weights / self.precision.diagonal()[:, None]


class EvidenceGradient:
    """The derivatives of the log evidence, by equation 5.9: ½ tr((ααᵀ − K⁻¹) ∂K).

    Args:
        kernel: The training points' kernel. Its memory serves one gradient at a time.
        weights: α, of shape (points, outputs).
        precision: The inverse of K + noise. Where outputs differ in noise, the mean of theirs.
        variance: The signal's variance.
    """

    def __init__(
        self, kernel: KernelMatrix, weights: FloatArray, precision: FloatArray, variance: float
    ) -> None:
        dtype = precision.dtype
        outputs = weights.shape[1]
        weights = weights.astype(dtype, copy=False)
        self.decay = kernel.decay.astype(dtype, copy=False)
        """The kernel's `matern_decay`, in the precision of the gradient."""
        memory = kernel.sensitivity_memory.view(dtype).reshape(-1, *precision.shape)[0]
        self._sensitivity = np.dot(weights, weights.T / dtype.type(variance), out=memory)
        self.by_noise = 0.5 * (self._sensitivity.diagonal() - outputs * precision.diagonal())
        """The derivative in each point's noise."""
        _subtract_and_weigh(self._sensitivity, precision, dtype.type(outputs), self.decay)

    def by_coordinates(self, columns: FloatArray) -> FloatArray:
        """The derivative in each entry of `columns`, were they among the points' coordinates.

        Σⱼ wᵢⱼ (xᵢ − xⱼ) is one matrix product for all columns, so none needs its own ∂K.
        """
        columns = columns.astype(self._sensitivity.dtype, copy=False)
        row_sums = self._sensitivity.sum(axis=1)[:, None]
        return -5.0 / 3.0 * (row_sums * columns - self._sensitivity @ columns)

    def by_log_scales(self, columns: FloatArray) -> FloatArray:
        """The derivative in the log of a factor that stretches each of `columns`."""
        return np.einsum("ij,ij->j", self.by_coordinates(columns), columns)


def _in_both_precisions(arguments: str) -> list[str]:
    """Numba signatures, with each `real` in `arguments` as float32 and as float64."""
    return [f"({arguments.replace('real', real)},)" for real in ("float32", "float64")]


@compiled(fastmath=True, ahead=_in_both_precisions("real[:, ::1], real[::1], real"))
def _products_to_exponents(matrix: FloatArray, norms: FloatArray, max_distance: float) -> None:
    """Turn each −10 a·b into −r."""
    for i in range(len(norms)):
        for j in range(len(norms)):
            r = np.sqrt(abs(matrix[i, j] + norms[i] + norms[j]))
            matrix[i, j] = -min(r, max_distance)


@compiled(fastmath=True, ahead=_in_both_precisions("real[:, ::1], real[:, ::1]"))
def _exponents_to_kernel(exponents: FloatArray, exponentials: FloatArray) -> None:
    """Turn each −r into the kernel, and each exp(−r) into the kernel's decay."""
    for i in range(len(exponents)):
        for j in range(len(exponents)):
            r = -exponents[i, j]
            exponential = exponentials[i, j]
            exponents[i, j] = matern(r, exponential)
            exponentials[i, j] = matern_decay(r, exponential)


@compiled(
    fastmath=True, ahead=_in_both_precisions("real[:, ::1], real[:, ::1], real, real[:, ::1]")
)
def _subtract_and_weigh(
    outer: FloatArray, precision: FloatArray, outputs: float, decay: FloatArray
) -> None:
    """Turn ααᵀ into (ααᵀ − K⁻¹) times the decay, entry by entry."""
    for i in range(len(outer)):
        for j in range(len(outer)):
            outer[i, j] = (outer[i, j] - outputs * precision[i, j]) * decay[i, j]


@compiled(ahead=_in_both_precisions("real[:, ::1]"))
def _mirror(matrix: FloatArray) -> None:
    """Copy the upper triangle into the lower, since LAPACK fills only one."""
    for i in range(len(matrix)):
        for j in range(i):
            matrix[i, j] = matrix[j, i]
