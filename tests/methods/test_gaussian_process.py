import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from hotwash.methods import gaussian_process as gp

RNG = np.random.default_rng(0)
DENSE, OWNERS = RNG.normal(size=(40, 3)), np.array([0, 1, 1])
TARGETS = np.sin(DENSE[:, :2]) + 0.1 * RNG.normal(size=(40, 2))
KERNEL = gp.Kernel(np.array([-0.3, -1.0]), -2.0)


def test_the_evidence_and_predictions_are_scikit_learns():
    posterior = gp.condition(DENSE, OWNERS, TARGETS, KERNEL)
    matern = kernels.Matern(np.exp(-KERNEL.log_scales[OWNERS]), nu=2.5)
    kernel = posterior.variance * (matern + kernels.WhiteKernel(np.exp(KERNEL.log_noise)))
    mean = TARGETS.mean(axis=0)
    theirs = GaussianProcessRegressor(kernel, optimizer=None).fit(DENSE, TARGETS - mean)
    assert posterior.log_evidence == pytest.approx(theirs.log_marginal_likelihood_value_)
    assert gp.log_evidence(DENSE, OWNERS, TARGETS, KERNEL) == posterior.log_evidence
    np.testing.assert_allclose(posterior.process(DENSE + 0.1), theirs.predict(DENSE + 0.1) + mean)


def test_each_slope_is_the_evidences_finite_difference():
    def by_kernel(theta):
        return gp.log_evidence(DENSE, OWNERS, TARGETS, gp.Kernel(theta[:-1], theta[-1]))

    def by_dense(flat):
        return gp.log_evidence(flat.reshape(DENSE.shape), OWNERS, TARGETS, KERNEL)

    theta = np.append(KERNEL.log_scales, KERNEL.log_noise)
    gradient = gp.evidence_and_gradient(DENSE, OWNERS, TARGETS, KERNEL)[1]
    np.testing.assert_allclose(gradient, approx_fprime(theta, by_kernel, 1e-6), atol=1e-3)
    slopes = gp.evidence_and_slopes(DENSE, OWNERS, TARGETS, KERNEL)[1]
    np.testing.assert_allclose(
        slopes.ravel(), approx_fprime(DENSE.ravel(), by_dense, 1e-6), atol=1e-3
    )


def test_a_new_columns_slope_is_what_a_small_scale_adds():
    posterior, column = gp.condition(DENSE, OWNERS, TARGETS, KERNEL), DENSE[:, :1] ** 2
    kernel = gp.Kernel(np.append(KERNEL.log_scales, np.log(1e-4)), KERNEL.log_noise)
    wider = gp.log_evidence(np.hstack([DENSE, column]), np.append(OWNERS, 2), TARGETS, kernel)
    gain = (wider - posterior.log_evidence) / 1e-8
    assert gp.relevance_slopes(posterior, column) == pytest.approx([gain], rel=1e-3)
