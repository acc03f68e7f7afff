"""The linear base margin, from which boosting starts."""

import numpy as np

from hotwash.analyses.threat.coded import Coded
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.analyses.threat.problem import sample
from hotwash.learning.encoder import NUMBER
from hotwash.learning.trees.predictor import Trees
from hotwash.schemas.arrays import FloatArray, IntArray

_PENALTIES = np.logspace(-4, 4, 17)
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 1000, 30_000, 2_000_000


def base_margin(coded: Coded, target: FloatArray, rows: IntArray) -> Blend:
    """Ridge regression, in which twice the prior weight means a quarter of the penalty."""
    most = int(np.clip(_MOST_CELLS // len(coded.dense), _FEWEST_ROWS, _MOST_ROWS))
    rows = sample(rows, most, coded.seed)
    x, y = coded.weighted_dense(rows), target[rows]
    u, s, vt = whole = _decomposed(x)
    # Replicates would vouch for each other, so one row of each scenario chooses the penalty.
    firsts = np.sort(np.unique(coded.groups[rows], return_index=True)[1])
    chooser = whole if len(firsts) == len(rows) else _decomposed(x[firsts])
    penalty = _best_penalty(*chooser[:2], y[firsts]) * len(rows) / len(firsts)

    along = u.T @ (y - y.mean())
    slopes = vt.T @ (s / (s**2 + penalty) * along)
    signs = np.where(coded.dense.codes == NUMBER, coded.signs[coded.dense.owners], 0)
    if (signs * slopes < 0).any():
        from scipy.optimize import lsq_linear

        system = np.vstack([s[:, None] * vt, np.sqrt(penalty) * np.eye(len(slopes))])
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        solved = lsq_linear(system, np.pad(along, (0, len(slopes))), bounds, method="bvls")
        slopes = np.clip(solved.x, *bounds)
    intercept = Trees.joined([], float(y.mean() - x.mean(axis=0) @ slopes))
    return Blend(coded.features, intercept, slopes * coded.weights[coded.dense.owners])


def _decomposed(x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The singular values and vectors of centred `x`, several times sooner than by `svd`."""
    x = x - x.mean(axis=0)
    tall = x if len(x) >= x.shape[1] else x.T
    squares, short = np.linalg.eigh(tall.T @ tall)
    kept = squares > 1e-12 * squares[-1] + 1e-20
    s, short = np.sqrt(squares[kept]), short[:, kept]
    long = tall @ short / s
    return (long, s, short.T) if tall is x else (short, s, long.T)


def _best_penalty(u: FloatArray, s: FloatArray, y: FloatArray) -> float:
    """The penalty with the least leave-one-out error, which ridge gives in closed form."""
    if len(y) < 3:
        return 1.0
    kept, centred = s[:, None] ** 2 / (s[:, None] ** 2 + _PENALTIES), (y - y.mean())[:, None]
    errors = (centred - u @ (kept * (u.T @ centred))) / (1 - 1 / len(y) - u**2 @ kept + 1e-12)
    return float(_PENALTIES[np.argmin((errors**2).mean(axis=0))])
