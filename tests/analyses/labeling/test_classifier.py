import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import ndtr

from hotwash.analyses.labeling.default.acquisition import by_variance_reduction
from hotwash.analyses.labeling.default.classifier import Classifier
from hotwash.analyses.labeling.strategy import Examples, stable_sample
from hotwash.learning.gaussian_process.matern import correlations


def classifier(rows, classes=2):
    runs = np.random.default_rng(0).normal(size=(rows, 4))
    codes = np.digitize(runs[:, 0], [0.0, 0.7][: classes - 1])
    examples = Examples(runs, codes, classes, np.arange(rows))
    return Classifier.initial(examples, np.array([0, 1, 2, 2]), 4.0).propagated(15)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_gradient_matches_finite_differences(classes):
    fitted = classifier(30, classes)
    theta = fitted.theta + np.array([0.3, -0.2, 0.1, 0.4])
    numeric = approx_fprime(theta, lambda at: fitted.loss(at)[0], 1e-6)
    assert fitted.loss(theta)[1] == pytest.approx(numeric, abs=1e-3)


def test_propagation_finds_the_mean_that_sampling_finds():
    fitted = classifier(6)
    posterior = fitted.conditioned()
    signs = 2 * fitted.examples.codes - 1
    prior = posterior.signal * (
        correlations(posterior.process.points, posterior.process.points) + 0.1
    )
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(6), prior, 300_000)
    sampled = np.average(draws, axis=0, weights=ndtr(draws * signs).prod(axis=1))
    precisions, scaled_means = fitted.sites[:, 0]
    assert prior @ posterior.precision @ (scaled_means / precisions) == pytest.approx(
        sampled, abs=0.1
    )


def test_tuning_finds_the_column_that_matters():
    scales = classifier(80).tuned(10).propagated(3).tuned(10).theta[:-1]
    assert scales[0] > scales[1:].max() + 1


def test_picks_keep_apart_from_each_other_and_from_other_experts_runs():
    twins = 10 * np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1.0]])
    assert by_variance_reduction(twins, np.zeros(3), 2).tolist() == [0, 2]
    assert by_variance_reduction(twins[np.ix_([0, 2, 1], [0, 2, 1])], np.zeros(2), 1).tolist() == [
        1
    ]


def test_a_sample_of_examples_keeps_rare_classes_and_barely_changes():
    ids = np.arange(5000)
    codes = (np.arange(5000) % 1700 == 9).astype(int)
    kept = stable_sample(ids, codes, 100)
    assert (len(kept), codes[kept].sum()) == (100, 3)
    assert len(np.setdiff1d(stable_sample(ids[:-1], codes[:-1], 100), kept)) <= 1
