"""Both methods and a random forest, tested on the same held-out rows."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from hotwash.analyses.threat.assembly import Assembly
from hotwash.analyses.threat.methods import METHODS, cross_validate
from hotwash.analyses.threat.problem import Problem, Split
from hotwash.learning.encoder import Dense
from hotwash.learning.threads import on_cores
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import Array, FloatArray

FOREST = "random forest"
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 1000, 10_000, 200_000
_FOREST_TREES = 30


@dataclass(frozen=True)
class Comparison:
    problem: Problem
    """The whole problem, or a sample of a large one."""
    found: dict[str, dict[str, Array]]

    @property
    def truth(self) -> FloatArray:
        return self.problem.target[self.problem.folds.tested]

    def outputs(self, own: Assembly) -> dict[str, dict[str, Array]]:
        """`own` is the chosen method's cross-validation, which serves unless the table is large."""
        names = [*METHODS, FOREST]
        return {name: self.found.get(name) or own.held_out(widened=True) for name in names}


def compare(problem: Problem, progress: Progress) -> Comparison:
    """All the tests that need not wait for the model itself."""
    most = int(np.clip(_MOST_CELLS // len(Dense(problem.features)), _FEWEST_ROWS, _MOST_ROWS))
    whole = len(problem) <= most
    problem = problem if whole else problem.thinned(most)
    found = {FOREST: {"score": forest_scores(problem, stage(progress, 0.0, 0.5))}}
    names = [name for name in METHODS if not (whole and name == problem.params.method)]
    for turn, name in enumerate(names, len(names)):
        part = stage(progress, turn / len(names) / 2, (turn + 1) / len(names) / 2)
        assembly = cross_validate(name, problem, _titled(part, f"Testing the {name} model"))
        found[name] = assembly.held_out()
    return Comparison(problem, found)


def forest_scores(problem: Problem, progress: Progress) -> FloatArray:
    """Held-out scores of scikit-learn's random forest, with a column for each category."""
    order = np.argsort([feature.name for feature in problem.features])
    dense = Dense([problem.features[at] for at in order])(problem.matrix[:, order])
    centre = np.median(problem.target)
    scale = np.abs(problem.target - centre).max() or 1.0
    target = (problem.target - centre) / scale

    def held_out(split: Split) -> FloatArray:
        train, test = split
        forest = RandomForestRegressor(_FOREST_TREES, random_state=problem.params.seed)
        return forest.fit(dense[train], target[train]).predict(dense[test])

    scores = on_cores(held_out, problem.folds.splits, progress, f"Testing a {FOREST}")
    return centre + scale * np.concatenate(scores)


def _titled(progress: Progress, title: str) -> Progress:
    return lambda share, step: progress(share, title)
