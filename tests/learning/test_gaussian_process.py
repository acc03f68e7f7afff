import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from hotwash.learning.gaussian_process import regression as gp

RNG = np.random.default_rng(0)
DENSE, OWNERS = RNG.normal(size=(40, 3)), np.array([0, 1, 1])
TARGETS = np.sin(DENSE[:, :2]) + 0.1 * RNG.normal(size=(40, 2))
KERNEL = gp.Kernel(np.array([-0.3, -1.0]), -2.0)
THETA = np.append(KERNEL.log_scales, KERNEL.log_noise)


def test_the_evidence_and_predictions_are_scikit_learns():
    posterior = gp.condition(DENSE, OWNERS, TARGETS, KERNEL)
    matern = kernels.Matern(np.exp(-KERNEL.log_scales[OWNERS]), nu=2.5)
    kernel = posterior.variance * (matern + kernels.WhiteKernel(np.exp(KERNEL.log_noise)))
    mean = TARGETS.mean(axis=0)
    theirs = GaussianProcessRegressor(kernel, optimizer=None).fit(DENSE, TARGETS - mean)
    assert posterior.log_evidence == pytest.approx(theirs.log_marginal_likelihood_value_)
    np.testing.assert_allclose(posterior.process(DENSE + 0.1), theirs.predict(DENSE + 0.1) + mean)


def evidence(theta, dense=DENSE, owners=OWNERS):
    return gp.Regression(dense, owners, TARGETS, gp.Kernel(theta[:-1], theta[-1])).log_evidence


def correlations(theta):
    matern = kernels.Matern(np.exp(-theta[OWNERS]), nu=2.5)
    return (matern + kernels.WhiteKernel(np.exp(theta[-1])))(DENSE)


def test_the_slopes_are_the_gradient_and_the_average_information():
    fit = gp.Regression(DENSE, OWNERS, TARGETS, KERNEL)
    gradient, information = fit.slopes(fit.process.points, np.arange(3), OWNERS)
    np.testing.assert_allclose(gradient, approx_fprime(THETA, evidence, 1e-6), atol=1e-3)

    matrix, weights = correlations(THETA), fit.process.weights
    changes = [(correlations(THETA + 1e-7 * step) - matrix) / 1e-7 for step in np.eye(3)]
    moved = np.array([change @ weights for change in (*changes, matrix)])
    whole = np.einsum("pio,ij,qjo->pq", moved, np.linalg.inv(matrix), moved) / 2 / fit.variance
    np.testing.assert_allclose(information, np.linalg.inv(np.linalg.inv(whole)[:3, :3]), rtol=1e-4)


def test_the_slope_along_any_move_of_a_column_is_its_finite_difference():
    fit, move = gp.Regression(DENSE, OWNERS, TARGETS, KERNEL), np.cos(DENSE[:, :1])
    slope = fit.slopes(move * fit.process.scales[2], np.array([2]), np.array([0]))[0][0]
    gain = evidence(THETA, DENSE + 1e-6 * move * [0, 0, 1]) - fit.log_evidence
    assert slope == pytest.approx(gain / 1e-6, rel=1e-3)


def test_the_fitted_kernel_has_the_most_evidence():
    kernel = gp.fit_kernel(DENSE, OWNERS, TARGETS, gp.Kernel.initial(2))
    best = -minimize(lambda theta: -evidence(theta), THETA, method="Nelder-Mead").fun
    assert evidence(np.append(kernel.log_scales, kernel.log_noise)) > best - 0.3 > evidence(THETA)


def test_a_new_columns_slope_is_what_a_small_scale_adds():
    posterior, column = gp.condition(DENSE, OWNERS, TARGETS, KERNEL), DENSE[:, :1] ** 2
    theta = np.insert(THETA, 2, np.log(1e-4))
    wider = evidence(theta, np.hstack([DENSE, column]), np.append(OWNERS, 2))
    gain = (wider - posterior.log_evidence) / 1e-8
    assert gp.relevance_slopes(posterior, column) == pytest.approx([gain], rel=1e-3)


@pytest.mark.parametrize("log_noise", [-2.0, -6.5, -10.0])
def test_a_rough_regression_agrees_with_an_exact_one(log_noise):
    dense = np.random.default_rng(1).normal(size=(300, 3))
    targets = np.sin(dense[:, :1]) + 0.05 * np.cos(99 * dense[:, 1:2])
    kernel = gp.Kernel(np.array([-1.5, -3.0]), log_noise)
    exact, rough = (gp.Regression(dense, OWNERS, targets, kernel, r) for r in (False, True))
    assert rough.log_evidence == pytest.approx(exact.log_evidence, abs=0.1)
    slopes = (fit.slopes(fit.process.points, np.arange(3), OWNERS) for fit in (rough, exact))
    for ours, wanted in zip(*slopes, strict=True):
        np.testing.assert_allclose(ours, wanted, rtol=0.01, atol=0.1)
    assert rough.posterior.precision.dtype == np.float32
