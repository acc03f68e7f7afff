"""XGBoost on the same rows, which shows how much of the pattern short rules miss."""

from dataclasses import replace

from hotwash.analyses.rulebase.examples import Examples
from hotwash.learning.boosting import BoostedClassifier, Columns, TreeSettings
from hotwash.schemas.arrays import IntArray

_MAX_ROWS = 100_000
"""As many as the rule search reads, so that the comparison is fair."""
_ROUNDS = 50
"""At XGBoost's default learning rate of 0.3. The report needs a quick estimate, not a tuned one."""
_SETTINGS = TreeSettings(max_depth=5, max_bin=64)
"""A path is as long as a rule may be by default. On small tables, time grows with the bins."""
_MIN_ROWS_PER_CATEGORY = 100
"""With fewer, a split between two sets of categories mostly learns noise."""


def boosted_classes(training: Examples, held_out: Examples, seed: int) -> IntArray:
    """The class of each row of `held_out`, by trees boosted on a `seed`ed sample of `training`."""
    training = training.sample(_MAX_ROWS, seed)
    features = [training.features[column] for column in training.by_name]
    categorical = [index for index, feature in enumerate(features) if feature.type == "category"]
    settings = _SETTINGS
    most_categories = max(len(feature.words) for feature in features)
    if most_categories * _MIN_ROWS_PER_CATEGORY > len(training):
        settings = replace(settings, max_cat_to_onehot=most_categories + 1)
    classifier = BoostedClassifier(
        training.matrix[:, training.by_name],
        training.truth,
        settings,
        seed,
        classes=len(training.classes),
        columns=Columns(categorical=categorical),
        sample_weights=training.weights,
    )
    return classifier.grow(_ROUNDS).predict(held_out.matrix[:, training.by_name])
