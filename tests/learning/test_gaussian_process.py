import numpy as np
import pytest
from numba import njit
from scipy.linalg import LinAlgError
from scipy.optimize import approx_fprime, minimize
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from hotwash.learning.gaussian_process import regression as gp
from hotwash.learning.gaussian_process.core import Cholesky, KernelMatrix
from hotwash.learning.gaussian_process.matern import correlations, distances, matern
from hotwash.learning.gaussian_process.sparse import InducingPoints, SparseRegression

RNG = np.random.default_rng(0)
DENSE = RNG.normal(size=(40, 3))
OWNERS = np.array([0, 1, 1])
TARGETS = np.sin(DENSE[:, :2]) + 0.1 * RNG.normal(size=(40, 2))
KERNEL = gp.Kernel(np.array([-0.3, -1.0]), -2.0)
THETA = np.append(KERNEL.log_scales, KERNEL.log_noise)


def test_the_evidence_and_predictions_are_scikit_learns():
    fit = gp.Regression(DENSE, OWNERS, TARGETS, KERNEL)
    signal = kernels.Matern(np.exp(-KERNEL.log_scales[OWNERS]), nu=2.5)
    kernel = fit.variance * (signal + kernels.WhiteKernel(np.exp(KERNEL.log_noise)))
    mean = TARGETS.mean(axis=0)
    theirs = GaussianProcessRegressor(kernel, optimizer=None).fit(DENSE, TARGETS - mean)
    assert fit.log_evidence == pytest.approx(theirs.log_marginal_likelihood_value_)
    np.testing.assert_allclose(fit.process(DENSE + 0.1), theirs.predict(DENSE + 0.1) + mean)


def evidence(theta, dense=DENSE, owners=OWNERS):
    return gp.Regression(dense, owners, TARGETS, gp.Kernel(theta[:-1], theta[-1])).log_evidence


def covariance(theta):
    signal = kernels.Matern(np.exp(-theta[OWNERS]), nu=2.5)
    return (signal + kernels.WhiteKernel(np.exp(theta[-1])))(DENSE)


def test_the_derivatives_are_the_gradient_and_the_average_information():
    fit = gp.Regression(DENSE, OWNERS, TARGETS, KERNEL)
    gradient, information = fit.derivatives()
    np.testing.assert_allclose(gradient, approx_fprime(THETA, evidence, 1e-6), atol=1e-3)

    matrix = covariance(THETA)
    weights = fit.process.weights
    changes = [(covariance(THETA + 1e-7 * step) - matrix) / 1e-7 for step in np.eye(3)]
    moved = np.array([change @ weights for change in (*changes, matrix)])
    whole = np.einsum("pio,ij,qjo->pq", moved, np.linalg.inv(matrix), moved) / 2 / fit.variance
    np.testing.assert_allclose(information, np.linalg.inv(np.linalg.inv(whole)[:3, :3]), rtol=1e-4)


def test_the_gradient_along_any_move_of_a_column_is_its_finite_difference():
    fit = gp.Regression(DENSE, OWNERS, TARGETS, KERNEL)
    move = np.cos(DENSE[:, :1])
    slope = fit.derivatives_along(move * fit.process.scales[2], np.array([2]), np.array([0]))[0][0]
    gain = evidence(THETA, DENSE + 1e-6 * move * [0, 0, 1]) - fit.log_evidence
    assert slope == pytest.approx(gain / 1e-6, rel=1e-3)


def test_the_fitted_kernel_has_the_most_evidence():
    kernel = gp.fit_kernel(DENSE, OWNERS, TARGETS, gp.Kernel.initial(2), gp.KernelSearch())
    best = -minimize(lambda theta: -evidence(theta), THETA, method="Nelder-Mead").fun
    assert evidence(np.append(kernel.log_scales, kernel.log_noise)) > best - 0.3 > evidence(THETA)


def test_a_new_columns_relevance_gradient_is_what_a_small_scale_adds():
    fit = gp.Regression(DENSE, OWNERS, TARGETS, KERNEL)
    column = DENSE[:, :1] ** 2
    theta = np.insert(THETA, 2, np.log(1e-4))
    wider = evidence(theta, np.hstack([DENSE, column]), np.append(OWNERS, 2))
    gain = (wider - fit.log_evidence) / 1e-8
    assert fit.relevance_gradient(column) == pytest.approx([gain], rel=1e-3)


@pytest.mark.parametrize("log_noise", [-2.0, -6.5, -10.0])
def test_an_approximate_regression_agrees_with_an_exact_one(log_noise):
    dense = np.random.default_rng(1).normal(size=(300, 3))
    targets = np.sin(dense[:, :1]) + 0.05 * np.cos(99 * dense[:, 1:2])
    kernel = gp.Kernel(np.array([-1.5, -3.0]), log_noise)
    exact, approximate = (gp.Regression(dense, OWNERS, targets, kernel, r) for r in (False, True))
    assert approximate.log_evidence == pytest.approx(exact.log_evidence, abs=0.1)
    derivatives = (fit.derivatives() for fit in (approximate, exact))
    for ours, wanted in zip(*derivatives, strict=True):
        np.testing.assert_allclose(ours, wanted, rtol=0.01, atol=0.1)
    assert approximate.posterior.precision.dtype == np.float32


def test_numpy_torch_and_numba_all_compute_scikit_learns_kernel():
    torch = pytest.importorskip("torch")
    wanted = kernels.Matern(nu=2.5)(DENSE)
    r = distances(DENSE, DENSE)
    by_numba = njit(lambda r: matern(r, np.exp(-r)))
    tensor = torch.asarray(DENSE)
    np.testing.assert_allclose(correlations(DENSE, DENSE), wanted, atol=1e-12)
    np.testing.assert_allclose(correlations(tensor, tensor).numpy(), wanted, atol=1e-12)
    np.testing.assert_allclose([by_numba(value) for value in r[0]], wanted[0], atol=1e-12)
    np.testing.assert_allclose(KernelMatrix(DENSE).correlations, wanted, atol=1e-12)
    single = KernelMatrix(DENSE.astype(np.float32)).correlations
    np.testing.assert_allclose(single, wanted, atol=1e-5)


def test_leave_one_out_residuals_are_those_of_fits_without_each_row():
    fit = gp.Regression(DENSE, OWNERS, TARGETS, KERNEL)
    matrix = covariance(THETA)
    centred = TARGETS - TARGETS.mean(axis=0)
    predicted = matrix[0, 1:] @ np.linalg.solve(matrix[1:, 1:], centred[1:])
    np.testing.assert_allclose(fit.posterior.leave_one_out_residuals()[0], centred[0] - predicted)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_singular_matrix_is_factorised_with_jitter(dtype):
    twins = np.ones((30, 30), dtype)
    cholesky = Cholesky(twins)
    assert 0 < cholesky.jitter <= 1e-5
    assert twins @ cholesky.solve(np.ones(30, dtype)) == pytest.approx(1, abs=0.01)
    assert Cholesky(twins, noise=0.1).jitter == 0


@pytest.mark.parametrize("off_diagonal", [2.0, np.nan])
def test_a_matrix_that_is_no_covariance_is_refused(off_diagonal):
    with pytest.raises(LinAlgError, match="not positive definite"):
        Cholesky(np.array([[1.0, off_diagonal], [off_diagonal, 1.0]]))


def test_a_regression_on_repeated_rows_without_noise_still_interpolates():
    dense = np.repeat(DENSE, 3, axis=0)
    targets = np.repeat(TARGETS, 3, axis=0)
    fit = gp.Regression(dense, OWNERS, targets, gp.Kernel(KERNEL.log_scales, -100.0))
    assert np.isfinite(fit.log_evidence)
    np.testing.assert_allclose(fit.process(DENSE), TARGETS, atol=1e-3)


def test_inducing_points_are_not_chosen_among_broken_rows():
    with pytest.raises(LinAlgError, match="inducing points"):
        InducingPoints(np.full((5, 2), np.nan), noise=0.1, max_points=5)


def test_a_sparse_regression_on_some_rows_is_nearly_scikit_learns_exact_one():
    rng = np.random.default_rng(2)
    dense = rng.normal(size=(400, 2))
    target = np.sin(dense[:, 0]) + 0.1 * rng.normal(size=400)
    scales = np.array([0.4, 0.1])
    noise = 0.01
    kept = np.arange(400) % 5 > 0
    inducing = InducingPoints(dense * scales, noise, max_points=400)
    process = SparseRegression(dense * scales, scales, noise, inducing).process(target, kept)
    exact = GaussianProcessRegressor(
        kernels.Matern(1 / scales, nu=2.5), alpha=noise, optimizer=None
    )
    wanted = exact.fit(dense[kept], target[kept]).predict(dense[~kept])
    assert len(inducing.points) < 100
    np.testing.assert_allclose(process(dense[~kept])[:, 0], wanted, atol=0.02)
