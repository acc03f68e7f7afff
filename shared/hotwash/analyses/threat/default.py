"""The default: a Gaussian process and two kinds of boosted trees, blended by held-out error.

The process finds smooth effects, plain trees find thresholds, and trees on a linear base carry a
trend past the last training row.
"""

from dataclasses import replace

import numpy as np

from hotwash.analyses.threat.assembly import Part, Recipe
from hotwash.analyses.threat.boosted import Boosted
from hotwash.analyses.threat.coded import code_attributes
from hotwash.analyses.threat.imitation import imitation
from hotwash.analyses.threat.links import best_link
from hotwash.analyses.threat.predictor.coding import LOG, RAW, Code
from hotwash.analyses.threat.problem import Problem, scenarios
from hotwash.analyses.threat.smooth import smooth
from hotwash.analyses.threat.strays import without_strays
from hotwash.learning.grown_trees.ensemble import Plan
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
    parts |= tree_parts(scenarios(problem.groups))
    return Recipe(problem, coded, best_link(coded, problem.target), parts)


def tree_parts(rows: int) -> dict[str, Part]:
    """More rows support deeper trees."""
    if rows < 200:
        rate, shallow, plain = 0.1, 3, Plan(3, 0.1, row_share=0.8, penalty=0.3)
    else:
        rate, shallow, deep = (0.15, 3, 6) if rows < 5000 else (0.1, 6, 8)
        plain = Plan(deep, rate, row_share=0.8, column_share=0.6)
    based = Plan(shallow, rate, row_share=0.7, column_share=0.7, least_rows=2)
    limits = {"patience": 25, "most_trees": 200 if rows < 200 else 1500}
    limits["most_in_sets"] = rows // _ROWS_PER_WORD
    return {
        "trees on a linear base": Boosted(based, True, **limits, least_gain=rate / 50),
        "trees": Boosted(plain, False, **limits, least_gain=rate / 50),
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
