"""Li, Qin, Li, Luo and Zhao's improved boosted trees.

Its steps are `nine_level_code`, `prior_weights` in `ridge.base_margin`, and XGBoost with squared
loss and `boosted.cross_validated_tree_count`.
"""

from hotwash.methods.analysis import Progress
from hotwash.methods.threat.assembly import Fitted, assemble
from hotwash.methods.threat.boosted import Boosted
from hotwash.methods.threat.coded import code_attributes
from hotwash.methods.threat.links import fitted_link
from hotwash.methods.threat.problem import Problem
from hotwash.models.coding import NINE_LEVELS, Code
from hotwash.schemas.features import fold_word

FAVOURED = {"type": 2.0, "speed": 2.0}
TREES = Boosted({"eta": 0.1, "max_depth": 4}, linear_start=True, patience=50, most_trees=1000)


def fit(problem: Problem, progress: Progress) -> Fitted:
    coded = code_attributes(problem, nine_level_code, prior_weights(problem))
    parts = {"trees on a linear base": TREES}
    return assemble(problem, coded, fitted_link(problem.target), parts, progress)


def nine_level_code(problem: Problem, source: int) -> Code:
    """An air track's numbers fall from 9 to 1 in equal steps. Any other table keeps its own."""
    attribute = problem.profile.get(problem.features[source].name)
    return Code(source, NINE_LEVELS, 0.0, attribute.top) if attribute else Code(source)


def prior_weights(problem: Problem) -> dict[str, float]:
    """An air track's type and speed count for more, unless the user says otherwise."""
    favoured = {name: FAVOURED.get(fold_word(name), 1.0) for name in problem.profile}
    return favoured | problem.params.weights
