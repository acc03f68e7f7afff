"""The default: a Gaussian process and two kinds of boosted trees, blended by held-out error.

The process finds smooth effects, plain trees find thresholds, and trees on a linear base carry a
trend past the last training row.
"""

from dataclasses import replace

import numpy as np

from hotwash.analyses.threat.assembly import Part, Recipe
from hotwash.analyses.threat.boosted import Boosted
from hotwash.analyses.threat.coded import Coded, code_attributes
from hotwash.analyses.threat.imitation import imitation
from hotwash.analyses.threat.links import best_link
from hotwash.analyses.threat.predictor.coding import LOG, RAW, Code
from hotwash.analyses.threat.problem import Problem, scenarios
from hotwash.analyses.threat.smooth import smooth
from hotwash.analyses.threat.strays import without_strays
from hotwash.learning.boosting import TreeSettings
from hotwash.schemas.arrays import FloatArray

_SKEWED = 0.5
_REACH = 0.5
# With fewer rows for each word, the best split into two sets of words fits mostly noise.
_ROWS_PER_WORD = 100


def recipe(problem: Problem) -> Recipe:
    problem = replace(problem, target=without_strays(problem.target))
    coded = code_attributes(problem, number_code, problem.params.weights)
    parts: dict[str, Part] = {"Gaussian process": smooth}
    if coded.signs.any():
        parts = {"trees that imitate a Gaussian process": imitation}
    parts |= tree_parts(scenarios(problem.groups), coded)
    return Recipe(problem, coded, best_link(coded, problem.target), parts)


def tree_parts(rows: int, coded: Coded) -> dict[str, Part]:
    """More rows support deeper trees."""
    categories = max(len(feature.words) for feature in coded.features)
    common = TreeSettings(max_bin=int(np.clip(2560 // len(coded.features), 32, 256)))
    if categories > rows // _ROWS_PER_WORD:
        common = replace(common, max_cat_to_onehot=categories + 1)
    if rows < 200:
        rate, shallow = 0.1, 3
        plain = replace(common, max_depth=3, learning_rate=0.1, subsample=0.8, reg_lambda=0.3)
    else:
        rate, shallow, deep = (0.15, 3, 6) if rows < 5000 else (0.1, 6, 8)
        plain = replace(
            common, max_depth=deep, learning_rate=rate, subsample=0.8, colsample_bynode=0.6
        )
    based = replace(
        common,
        max_depth=shallow,
        learning_rate=rate,
        subsample=0.7,
        colsample_bynode=0.7,
        min_child_weight=2,
        max_bin=min(64, common.max_bin),
    )
    most = 200 if rows < 200 else 1500
    return {
        "trees on a linear base": Boosted(based, True, most, min_gain=rate / 50, trees_per_check=5),
        "trees": Boosted(plain, False, most, min_gain=rate / 50, trees_per_check=5),
    }


def number_code(problem: Problem, source: int) -> Code:
    """A long tail gets the logarithm. Far outside the training range, a number stops counting."""
    values = problem.matrix[:, source]
    values = values[~np.isnan(values)]
    if not len(values):
        return Code(source, RAW, 0.0, 0.0)
    if values.min() >= 0 and ((values > values.min()) & (values < values.max())).any():
        shift = 0.0 if values.min() > 0 else 0.5 * float(np.median(values[values > 0]))
        logs = np.log(values + shift)
        if _skew(values) > max(_SKEWED, abs(_skew(logs))):
            low, high = np.exp(_reach(logs)) - shift
            return Code(source, LOG, max(low, float(values.min() - shift) / 2), high, shift)
    return Code(source, RAW, *_reach(without_strays(values)))


def _reach(values: FloatArray) -> tuple[float, float]:
    margin = _REACH * np.ptp(values)
    return float(values.min() - margin), float(values.max() + margin)


def _skew(values: FloatArray) -> float:
    scaled = (values - values.mean()) / (values.std() or 1.0)
    return float((scaled * scaled * scaled).mean())
