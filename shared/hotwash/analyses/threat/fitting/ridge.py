"""The linear base margin, from which boosting starts."""

import numpy as np
from scipy.optimize import lsq_linear
from sklearn.linear_model import Ridge, RidgeCV

from hotwash.analyses.threat.fitting.coded_rows import CodedRows
from hotwash.analyses.threat.fitting.folds import sample
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.learning.encoder import NUMBER
from hotwash.learning.trees.predictor import Trees
from hotwash.schemas.arrays import FloatArray, IntArray

# From next to no penalty to next to no slopes, for standardised columns, in half decades.
_PENALTIES = np.logspace(-4, 4, 17)
# Slopes are settled long before a large table's rows run out, and the trees correct what is left.
# So the fit takes a sample of this many cells (16 MB), but within these numbers of rows.
_MAX_CELLS = 2_000_000
_SAMPLE_ROWS = (1000, 30_000)
# With fewer scenarios, leaving one out leaves no slope to fit.
_MIN_ROWS_TO_TUNE = 3


def base_margin(coded: CodedRows, target: FloatArray, rows: IntArray) -> Blend:
    """Ridge regression, in which twice the prior weight means a quarter of the penalty.

    Args:
        coded: All training rows, with the columns' prior weights and monotone signs.
        target: The number to learn for each of them.
        rows: Those to learn from.
    """
    encoder = coded.encoder
    rows = sample(rows, int(np.clip(_MAX_CELLS // len(encoder), *_SAMPLE_ROWS)), coded.seed)
    x = coded.weighted_dense(rows)
    y = target[rows]
    slopes, penalty = _tuned_ridge(x, y, coded.groups[rows])
    signs = np.where(encoder.codes == NUMBER, coded.signs[encoder.owners], 0)
    if (signs * slopes < 0).any():
        slopes = _sign_constrained_ridge(x, y, penalty, signs)
    intercept = Trees.joined([], float(y.mean() - x.mean(axis=0) @ slopes))
    return Blend(coded.features, intercept, slopes * coded.weights[encoder.owners])


def _tuned_ridge(x: FloatArray, y: FloatArray, groups: IntArray) -> tuple[FloatArray, float]:
    """The slopes at the penalty with the least leave-one-out error, and that penalty."""
    # A row left out would be predicted from its replicates, so one row of each scenario tunes.
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    penalty = 1.0
    if len(firsts) >= _MIN_ROWS_TO_TUNE:
        # The default eigendecomposition takes twice as long when rows outnumber columns.
        mode = "svd" if len(firsts) > x.shape[1] else "auto"
        tuned = RidgeCV(_PENALTIES, gcv_mode=mode).fit(x[firsts], y[firsts])
        penalty = float(tuned.alpha_)
        if len(firsts) == len(y):
            return tuned.coef_, penalty
    # Replicates add to the squared error without adding as much evidence, so the penalty follows.
    penalty *= len(y) / len(firsts)
    return Ridge(penalty).fit(x, y).coef_, penalty


def _sign_constrained_ridge(
    x: FloatArray, y: FloatArray, penalty: float, signs: IntArray
) -> FloatArray:
    """Ridge as bounded least squares, with a row of penalty for each slope.

    scikit-learn can only make all slopes positive, and here some are free.
    """
    centred = np.column_stack([x - x.mean(axis=0), y - y.mean()])
    penalty_rows = np.sqrt(penalty) * np.eye(len(signs), len(signs) + 1)
    # The triangular factor has the same solution, and the solver's steps on it are cheap.
    system = np.linalg.qr(np.vstack([centred, penalty_rows]), mode="r")
    lower = np.where(signs > 0, 0, -np.inf)
    upper = np.where(signs < 0, 0, np.inf)
    solution = lsq_linear(system[:, :-1], system[:, -1], (lower, upper), method="bvls")
    return np.clip(solution.x, lower, upper)
