"""The default: a Gaussian process and two kinds of boosted trees, stacked by held-out error.

The process finds smooth effects, plain trees find thresholds, and trees on a linear base carry a
trend past the last training row. `python -m benchmarks.threat` measures a change of any setting.
"""

from dataclasses import replace

import numpy as np

from hotwash.analyses.threat.default.distillation import distilled_process
from hotwash.analyses.threat.default.gaussian_process import gaussian_process
from hotwash.analyses.threat.default.outliers import winsorise
from hotwash.analyses.threat.default.transforms import best_link, number_code
from hotwash.analyses.threat.fitting.boosted_trees import BoostedTrees
from hotwash.analyses.threat.fitting.coded_rows import CodedRows, code_attributes
from hotwash.analyses.threat.fitting.folds import count_scenarios
from hotwash.analyses.threat.fitting.stacking import Member, Specification
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.learning.boosting import TreeSettings

# More scenarios support deeper trees. A table is small below the first count, and large from the
# second.
_SMALL_SCENARIOS = 200
_LARGE_SCENARIOS = 5000

# The plain trees of a table that is neither. Sampling rows and columns guards against overfitting.
# A lower rate finds thresholds a little better, and takes more trees to train and to score.
_PLAIN = TreeSettings(max_depth=6, learning_rate=0.15, subsample=0.8, colsample_bynode=0.6)
# What a linear base leaves is smoother and noisier, so its trees are shallower and coarser.
_ON_LINEAR_BASE = TreeSettings(
    max_depth=3,
    learning_rate=0.15,
    subsample=0.7,
    colsample_bynode=0.7,
    min_child_weight=2,
    max_bin=64,
)
# A small table's leaves hold few rows, which XGBoost's penalty of one row would shrink too much.
_PLAIN_SMALL = TreeSettings(max_depth=3, learning_rate=0.1, subsample=0.8, reg_lambda=0.3)

# Early stopping usually comes first. These bound the time of training and of each score.
_MAX_TREES = 1500
_MAX_TREES_SMALL = 200
# Smaller gains than this share of the RMSE, times the learning rate, are not worth more trees.
_MIN_GAIN_PER_RATE = 0.02
# XGBoost scans every bin at every node, so the columns share this many: its own 256 each for up to
# ten columns, and never fewer than the second number.
_TOTAL_BINS = 2560
_MIN_BINS = 32
# With fewer scenarios for each category, the best split into two sets of them fits mostly noise.
_SCENARIOS_PER_CATEGORY = 100


def specify(data: TrainingSet) -> Specification:
    """The default's coding, link and members for the rows of `data`."""
    data = replace(data, target=winsorise(data.target))
    coded = code_attributes(data, number_code, data.params.weights)
    members: dict[str, Member] = {"Gaussian process": gaussian_process}
    if coded.signs.any():
        members = {"trees that imitate a Gaussian process": distilled_process}
    members |= _tree_members(coded)
    return Specification(data, coded, best_link(coded, data.target), members)


def _tree_members(coded: CodedRows) -> dict[str, Member]:
    scenarios = count_scenarios(coded.groups)
    plain = _PLAIN
    on_linear_base = _ON_LINEAR_BASE
    max_trees = _MAX_TREES
    if scenarios < _SMALL_SCENARIOS:
        plain = _PLAIN_SMALL
        on_linear_base = replace(on_linear_base, learning_rate=plain.learning_rate)
        max_trees = _MAX_TREES_SMALL
    elif scenarios >= _LARGE_SCENARIOS:
        plain = replace(plain, max_depth=8)
        on_linear_base = replace(on_linear_base, max_depth=6)

    def member(settings: TreeSettings, linear_base: bool) -> BoostedTrees:
        return BoostedTrees(
            _for_columns(settings, coded, scenarios),
            linear_base,
            max_trees,
            min_gain=_MIN_GAIN_PER_RATE * settings.learning_rate,
        )

    return {
        "trees on a linear base": member(on_linear_base, linear_base=True),
        "trees": member(plain, linear_base=False),
    }


def _for_columns(settings: TreeSettings, coded: CodedRows, scenarios: int) -> TreeSettings:
    """Fewer bins for a wide table, and one-hot splits where categories have few rows each."""
    bins = np.clip(_TOTAL_BINS // len(coded.features), _MIN_BINS, settings.max_bin)
    settings = replace(settings, max_bin=int(bins))
    categories = max(len(feature.words) for feature in coded.features)
    if categories > scenarios // _SCENARIOS_PER_CATEGORY:
        settings = replace(settings, max_cat_to_onehot=categories + 1)
    return settings
