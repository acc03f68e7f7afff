"""Both methods and a random forest, tested on the same held-out rows."""

from dataclasses import dataclass

import numpy as np

from hotwash.analyses.threat.assembly import Assembly
from hotwash.analyses.threat.methods import METHODS, cross_validate
from hotwash.analyses.threat.problem import Problem
from hotwash.learning.encoder import Dense
from hotwash.learning.grown_trees.bins import Bins
from hotwash.learning.grown_trees.ensemble import Ensemble, Plan
from hotwash.learning.threads import on_cores
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import Array, FloatArray

FOREST = "random forest"
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 1000, 10_000, 200_000
_GROVES, _GROVE_TREES = 5, 20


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
    """Held-out scores of Breiman's forest, with scikit-learn's defaults: 100 trees, fully grown."""
    order = np.argsort([feature.name for feature in problem.features])
    words = [at for at, index in enumerate(order) if problem.features[index].words]
    bins, centre = Bins.of(problem.matrix[:, order], words), np.median(problem.target)
    scale = np.abs(problem.target - centre).max() or 1.0
    target = (problem.target - centre) / scale
    plan = Plan(len(problem), 1 / (_GROVES * _GROVE_TREES), penalty=0.0, forest=True)

    def grove(at: tuple[int, ...]) -> FloatArray:
        (train, test), seed = problem.folds.splits[at[1]], _GROVES * problem.params.seed + at[0]
        # One word against the rest is the split that a column for each word would give.
        ensemble = Ensemble(bins, target, train, test, plan, seed, most_in_sets=0)
        return ensemble.grow(_GROVE_TREES)[-1]

    # A few trees at a time bound the memory, and give every core a share of a single split.
    places = np.ndindex(_GROVES, len(problem.folds))
    sums = np.concatenate(on_cores(grove, places, progress, f"Testing a {FOREST}"))
    return centre + scale * sums.reshape(_GROVES, -1).sum(axis=0)


def _titled(progress: Progress, title: str) -> Progress:
    return lambda share, step: progress(share, title)
