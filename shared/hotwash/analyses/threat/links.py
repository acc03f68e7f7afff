"""The scale on which a target is learned."""

import numpy as np

from hotwash.analyses.threat.coded import Coded
from hotwash.analyses.threat.predictor.link import EXPONENTIAL, SQUARE, STRAIGHT, Link
from hotwash.analyses.threat.problem import sample
from hotwash.analyses.threat.smooth import length_scales
from hotwash.learning.gaussian_process.regression import Kernel, Regression
from hotwash.schemas.arrays import FloatArray

_ROWS_PER_SCALE, _FEWEST_ROWS, _MOST_ROWS = 20, 150, 300
_REACH = 0.25
_EVIDENCE_WEIGHT = 0.5
_ROOM = 0.25


def fitted_link(target: FloatArray, shape: int = STRAIGHT) -> Link:
    """A link that standardises the target. Ratings from 0 to 1 get scores from 0 to 1."""
    link, sign = Link(shape), -1.0 if shape < 0 else 1.0
    turned = sign * target
    least = float(turned.min())
    if shape != STRAIGHT and (least < 0 or (least == 0 and abs(shape) == EXPONENTIAL)):
        # Zero is a natural end. An end that the rows merely show needs room for later rows.
        room = (_ROOM if least else 0.1) * float(np.median(turned[turned > least] - least))
        link = link._replace(shift=sign * (room - least))
    values = link.values(target)
    link = link._replace(centre=float(values.mean()), spread=float(values.std()) or 1.0)
    values = link.values(target)
    reach = _REACH * np.ptp(values)
    link = link._replace(least=float(values.min() - reach), most=float(values.max() + reach))
    if target.min() >= 0:
        link = link._replace(floor=0.0, ceiling=1.0 if 0.5 < target.max() <= 1 else link.ceiling)
    elif target.max() <= 0:
        link = link._replace(ceiling=0.0)
    return link


def best_link(coded: Coded, target: FloatArray) -> Link:
    """The target as it is, its square root or its logarithm: whichever a process predicts best.

    Leave-one-out error is what matters, but it is noisy on few rows, and the evidence steadies it.
    A target with negative values is first shifted, and turned over if its long tail is downward.
    """
    most = int(np.clip(_ROWS_PER_SCALE * len(coded.features), _FEWEST_ROWS, _MOST_ROWS))
    rows = sample(np.unique(coded.groups, return_index=True)[1], most, coded.seed)
    if len(np.unique(target[rows])) < 5:
        return fitted_link(target)
    dense, truth = coded.weighted_dense(rows), target[rows]
    tail_is_down = target.max() <= 0 or (target.min() < 0 and target.mean() < np.median(target))
    sign = -1 if tail_is_down else 1

    def loss(link: Link, kernel: Kernel) -> float:
        values = link.values(truth)
        regression = Regression(dense, coded.dense.owners, values[:, None], kernel)
        residuals = regression.posterior.leave_one_out_residuals()[:, 0]
        errors = link.scores(values - residuals) - truth
        step = 1e-4 * np.ptp(truth)
        stretch = np.log((link.values(truth + sign * step) - values) / (sign * step)).sum()
        evidence = regression.log_evidence + stretch
        return len(rows) * np.log(np.abs(errors).mean() + 1e-300) - _EVIDENCE_WEIGHT * evidence

    # The square root lies between the others, so their searches start from its length scales.
    plain, root, log = (
        fitted_link(target, s) for s in (STRAIGHT, sign * SQUARE, sign * EXPONENTIAL)
    )
    start = length_scales(coded, root.values(target), rows)
    ends = [(link, length_scales(coded, link.values(target), rows, start)) for link in (plain, log)]
    return min([ends[0], (root, start), ends[1]], key=lambda pair: loss(*pair))[0]
