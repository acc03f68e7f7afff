"""Li, Qin, Li, Luo and Zhao's improved boosted trees.

Its steps are `nine_level_code`, `prior_weights` in `ridge.base_margin`, and XGBoost's boosting on
squared loss (`methods.trees`) with `boosted.cross_validated_tree_count`.
"""

from hotwash.analyses.threat.assembly import Recipe
from hotwash.analyses.threat.boosted import Boosted
from hotwash.analyses.threat.coded import code_attributes
from hotwash.analyses.threat.links import fitted_link
from hotwash.analyses.threat.predictor.coding import NINE_LEVELS, Code
from hotwash.analyses.threat.problem import Problem
from hotwash.learning.boosting import TreeSettings
from hotwash.schemas.features import fold_word

FAVOURED = {"type": 2.0, "speed": 2.0}
TREES = Boosted(TreeSettings(4, 0.1, max_bin=64), linear_base=True, patience=50, max_trees=1000)


def recipe(problem: Problem) -> Recipe:
    coded = code_attributes(problem, nine_level_code, prior_weights(problem))
    return Recipe(problem, coded, fitted_link(problem.target), {"trees on a linear base": TREES})


def nine_level_code(problem: Problem, source: int) -> Code:
    """An air track's numbers fall from 9 to 1 in equal steps. Any other table keeps its own."""
    attribute = problem.profile.get(problem.features[source].name)
    return Code(source, NINE_LEVELS, 0.0, attribute.top) if attribute else Code(source)


def prior_weights(problem: Problem) -> dict[str, float]:
    """An air track's type and speed count for more, unless the user says otherwise."""
    favoured = {name: FAVOURED.get(fold_word(name), 1.0) for name in problem.profile}
    return favoured | problem.params.weights
