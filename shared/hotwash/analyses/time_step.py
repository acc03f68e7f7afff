"""Whether a model should take the time step as an input: only if that helps on other runs.

Within a run the step predicts almost any result, since results drift. A model that leans on it for
nothing would still make every client send it.
"""

import numpy as np

from hotwash.learning.boosting import BoostedRegression, Columns, TreeSettings
from hotwash.learning.folds import assign_folds
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.matrix import to_matrix
from hotwash.tables.selection import Selection
from hotwash.tables.structure.levels import Column

# The analysis waits for this test, so it uses a few small boosted trees on a sample of rows.
MAX_ROWS = 3000
# Each model learns from three quarters of the runs, and each further fold costs three fits.
FOLDS = 4
# No rows or columns are sampled, since that noise would hide the difference between two models.
SETTINGS = TreeSettings(max_depth=4, learning_rate=0.25, min_child_weight=5, max_bin=32)
# At that rate, this many trees leave under 1% of an effect unlearned: 0.75 ** 20.
TREES = 20
# Each class of a categorical target needs models of its own, so only the commonest get them.
MAX_CLASSES = 3
# The step must lower the held-out squared error by this share, to be worth a client's trouble.
MIN_GAIN = 0.01
# And by this many standard errors over the runs, which chance reaches about one time in forty.
STANDARD_ERRORS = 2.0


def step_helps(selection: Selection, step: str) -> bool:
    """Whether boosted trees predict held-out runs better with the time step than without it.

    Args:
        selection: The rows, inputs and target, with each row's run as its group.
        step: The name of the input that holds the time step.
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(selection.rows))[:MAX_ROWS])
    groups = rows if selection.groups is None else selection.groups[rows]
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() == 0:
        return True
    folds = assign_folds(len(rows), FOLDS, 0, groups)
    matrix = to_matrix(selection.frame[rows], selection.features)
    categorical = [at for at, feature in enumerate(selection.features) if feature.type != "number"]
    columns = Columns(categorical)
    responses = _responses(Column.of(selection.frame[selection.scope.targets[0]][rows]))

    def errors(inputs: FloatArray) -> FloatArray:
        """Each group's sum of squared held-out errors."""
        residuals = [values - _held_out(inputs, columns, values, folds) for values in responses]
        return np.bincount(groups, np.square(residuals).sum(axis=0))

    with_step = errors(matrix)
    column = selection.inputs.index(step)
    shuffled = np.random.default_rng(0).permutation(matrix[:, column])
    # Any further column keeps trees from learning runs by heart, so a shuffled step must lose too.
    for replacement in (shuffled, 0.0):
        matrix[:, column] = replacement
        without_step = errors(matrix)
        gains = without_step - with_step
        margin = STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains))
        if gains.mean() <= max(margin, MIN_GAIN * without_step.mean()):
            return False
    return True


def _responses(target: Column) -> list[FloatArray]:
    """A number's ranks, which no outlier sways, or a flag for each of the commonest classes."""
    if target.values is not None:
        return [target.ranks / target.runs]
    commonest = np.argsort(-target.counts)[: min(MAX_CLASSES, max(1, target.levels - 1))]
    return [(target.codes == code).astype(np.float64) for code in commonest]


def _held_out(
    matrix: FloatArray, columns: Columns, values: FloatArray, folds: IntArray
) -> FloatArray:
    """Each row's prediction by the model that did not see its fold."""
    predicted = np.empty(len(values))

    def predict_fold(fold: int) -> None:
        test = folds == fold
        model = BoostedRegression(
            matrix[~test], values[~test], SETTINGS, columns=columns, validation=matrix[test]
        )
        predicted[test] = model.grow(TREES).predict_validation()

    on_cores(predict_fold, range(folds.max() + 1))
    return predicted
