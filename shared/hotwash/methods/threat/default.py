"""The default: a Gaussian process and two kinds of boosted trees, blended by held-out error.

The process finds smooth effects, plain trees find thresholds, and trees on a linear base carry a
trend past the last training row.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from hotwash.methods.threat.assembly import Part, Recipe
from hotwash.methods.threat.boosted import Boosted
from hotwash.methods.threat.coded import code_attributes
from hotwash.methods.threat.imitation import imitation
from hotwash.methods.threat.links import best_link
from hotwash.methods.threat.problem import Problem
from hotwash.methods.threat.smooth import Smooth
from hotwash.methods.threat.strays import without_strays
from hotwash.methods.trees.ensemble import Plan
from hotwash.models.coding import LOG, RAW, Code
from hotwash.schemas.arrays import FloatArray

_SKEWED = 0.5
_REACH = 0.5
_RATE, _GAIN = 0.1, 0.002


def recipe(problem: Problem) -> Recipe:
    problem = replace(problem, target=without_strays(problem.target))
    coded = code_attributes(problem, number_code, problem.params.weights)
    link, kernel = best_link(coded, problem.target)
    parts: dict[str, Part] = {"Gaussian process": Smooth(kernel)}
    if coded.signs.any():
        parts = {"trees that imitate a Gaussian process": partial(imitation, Smooth(kernel))}
    return Recipe(problem, coded, link, parts | tree_parts(len(np.unique(problem.groups))))


def tree_parts(rows: int) -> dict[str, Part]:
    """More rows support deeper trees."""
    few = rows < 200
    shallow, deep = (3, 3) if few else (3, 6) if rows < 5000 else (6, 8)
    trees = partial(Boosted, patience=25, most_trees=200 if few else 1500, least_gain=_GAIN)
    plain = Plan(deep, _RATE, 0.8, penalty=0.3) if few else Plan(deep, _RATE, 0.8, 0.6)
    return {
        "trees on a linear base": trees(Plan(shallow, _RATE, 0.7, 0.7, least_rows=2), True),
        "trees": trees(plain, False),
    }


def number_code(problem: Problem, source: int) -> Code:
    """A long tail gets the logarithm. Far outside the training range, a number stops counting."""
    values = problem.matrix[:, source]
    values = values[~np.isnan(values)]
    if not len(values):
        return Code(source, RAW, 0.0, 0.0)
    if values.min() >= 0 and len(np.unique(values)) > 2:
        shift = 0.0 if values.min() > 0 else 0.5 * float(np.median(values[values > 0]))
        logs = np.log(values + shift)
        if _skew(values) > max(_SKEWED, abs(_skew(logs))):
            low, high = np.exp(_reach(logs)) - shift
            return Code(source, LOG, max(low, (values.min() - shift) / 2), high, shift)
    return Code(source, RAW, *_reach(without_strays(values)))


def _reach(values: FloatArray) -> tuple[float, float]:
    margin = _REACH * np.ptp(values)
    return values.min() - margin, values.max() + margin


def _skew(values: FloatArray) -> float:
    return float((((values - values.mean()) / (values.std() or 1.0)) ** 3).mean())
