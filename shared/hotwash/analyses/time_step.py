"""Whether a model should take the time step as an input: only if that helps on other runs.

Within a run the step predicts almost any result, since results drift. A model that leans on it for
nothing would still make every client send it.
"""

import numpy as np

from hotwash.learning.folds import assign_folds
from hotwash.learning.grown_trees.bins import Bins
from hotwash.learning.grown_trees.ensemble import Ensemble, Plan
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.matrix import to_matrix
from hotwash.tables.selection import Selection
from hotwash.tables.structure.levels import Column

# A small forest on a sample settles it in a few hundredths of a second.
MOST_ROWS = 3000
FOLDS = 4
TREES = 30
FOREST = Plan(depth=8, rate=1.0, column_share=0.7, penalty=0.0, least_rows=5, forest=True)
MOST_CLASSES = 3
# The step must lower the held-out error by this share, and by this many standard errors.
LEAST_GAIN = 0.01
STANDARD_ERRORS = 2.0


def step_helps(selection: Selection, step: str) -> bool:
    count = len(selection.rows)
    rows = np.sort(np.random.default_rng(0).permutation(count)[:MOST_ROWS])
    groups = rows if selection.groups is None else selection.groups[rows]
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() == 0:
        return True
    folds = assign_folds(len(rows), FOLDS, 0, groups)
    matrix = to_matrix(selection.frame[rows], selection.features)
    is_word = np.array([feature.type != "number" for feature in selection.features])
    responses = _responses(Column.of(selection.frame[selection.scope.targets[0]][rows]))

    def errors(inputs: FloatArray) -> FloatArray:
        """Each group's sum of squared held-out errors."""
        bins = Bins.of(inputs, np.flatnonzero(is_word).tolist())
        squares = sum((values - _held_out(bins, values, folds)) ** 2 for values in responses)
        return np.bincount(groups, squares)

    with_step = errors(matrix)
    column = selection.inputs.index(step)
    # Any further column keeps trees from learning runs by heart, so a shuffled step must lose too.
    for stand_in in (np.random.default_rng(0).permutation(matrix[:, column]), 0.0):
        matrix[:, column] = stand_in
        without = errors(matrix)
        gains = without - with_step
        margin = STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains))
        if gains.mean() <= max(margin, LEAST_GAIN * without.mean()):
            return False
    return True


def _responses(target: Column) -> list[FloatArray]:
    """A number's ranks, which no outlier sways, or a flag for each of the commonest classes."""
    if target.values is not None:
        return [target.ranks / target.runs]
    commonest = np.argsort(-target.counts)[: min(MOST_CLASSES, max(1, target.levels - 1))]
    return [(target.codes == code).astype(np.float64) for code in commonest]


def _held_out(bins: Bins, values: FloatArray, folds: IntArray) -> FloatArray:
    predicted = np.empty(len(values))
    for fold in range(folds.max() + 1):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        predicted[test] = Ensemble(bins, values, train, test, FOREST).grow(TREES)[-1] / TREES
    return predicted
