import numpy as np
import pytest
from xgboost import XGBClassifier

from hotwash.analyses.rulebase.baseline import boosted_classes
from hotwash.analyses.rulebase.examples import Examples
from hotwash.schemas.features import Feature

FEATURES = [
    *(Feature(name=name, type="number") for name in "abcd"),
    Feature(name="kind", type="category", words=[*"ABCDEFGHIJKL"]),
]


def parted(classes, weights):
    rng = np.random.default_rng(classes)
    matrix = np.column_stack([rng.normal(size=(4000, 4)), rng.integers(12, size=4000)])
    a, b, c, noise, kind = matrix.T
    score = a + b * c + kind % 3 + 0.5 * noise
    truth = np.digitize(score, np.quantile(score, np.arange(1, classes) / classes))
    matrix[:, 3] = np.where(rng.random(4000) < 0.7, np.nan, noise)
    examples = Examples(FEATURES, matrix, [*range(classes)], truth, np.array(weights))
    return examples.take(np.arange(1500)), examples.take(np.arange(1500, 4000))


@pytest.mark.parametrize("classes", [2, 4])
def test_it_is_as_accurate_as_xgboost_at_its_own_defaults(classes):
    training, held = parted(classes, [1.0] * classes)
    peer = XGBClassifier(
        n_estimators=60, n_jobs=1, feature_types=[*"qqqqc"], enable_categorical=True
    )
    theirs = peer.fit(training.matrix, training.truth).score(held.matrix, held.truth)
    assert (boosted_classes(training, held, 0) == held.truth).mean() > theirs - 0.015


def test_a_heavier_class_is_given_more_often():
    even, heavy = (boosted_classes(*parted(2, [1.0, weight]), 0).mean() for weight in (1, 20))
    assert heavy > even + 0.02
