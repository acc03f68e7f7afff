"""The scales on which the default reads each number, and on which it learns the target."""

import numpy as np
from scipy.stats import skew

from hotwash.analyses.threat.default.gaussian_process import length_scales
from hotwash.analyses.threat.default.outliers import winsorise
from hotwash.analyses.threat.fitting.coded_rows import CodedRows
from hotwash.analyses.threat.fitting.folds import sample
from hotwash.analyses.threat.fitting.target_scale import fitted_link
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.predictor.coding import LOG, RAW, Code
from hotwash.analyses.threat.predictor.link import EXPONENTIAL, IDENTITY, SQUARE, Link
from hotwash.learning.gaussian_process.regression import Kernel, Regression
from hotwash.schemas.arrays import FloatArray

# By the usual rule of thumb, a distribution with less skewness is nearly symmetric.
_MIN_SKEWNESS = 0.5
# A number counts for this share of its training range beyond either end, and is then held.
_EXTRAPOLATION = 0.5
# The target's scale is chosen on this many rows for each length scale, but within these numbers,
# since three searches each cost the cube of the rows.
_ROWS_PER_LENGTH_SCALE = 20
_SAMPLE_ROWS = (150, 300)
# A target with fewer different values shows no shape to its tail.
_MIN_DISTINCT_TARGETS = 5
# The marginal likelihood counts for half, since it only steadies the leave-one-out error.
_EVIDENCE_WEIGHT = 0.5
# The step of a finite difference, as a share of the target's range.
_DIFFERENCE_STEP = 1e-4


def number_code(data: TrainingSet, source: int) -> Code:
    """A long tail gets the logarithm. Far outside the training range, a number stops counting.

    Args:
        data: The training rows.
        source: The position of a numeric column.
    """
    values = data.matrix[:, source]
    values = values[~np.isnan(values)]
    if not len(values):
        return Code(source, RAW, 0.0, 0.0)
    least = float(values.min())
    has_three_values = ((values > least) & (values < values.max())).any()
    if least >= 0 and has_three_values:
        # Zero has no logarithm, so a column with zeros is shifted by half its typical value.
        shift = 0.0 if least > 0 else float(np.median(values[values > 0])) / 2
        logs = np.log(values + shift)
        # SciPy warns of values that differ only in their last digits, unless they start from 0.
        skewness = skew(values - least)
        if skewness > _MIN_SKEWNESS and skewness > abs(skew(logs - logs.min())):
            low, high = np.exp(_extended_range(logs)) - shift
            return Code(source, LOG, max(low, (least - shift) / 2), high, shift)
    return Code(source, RAW, *_extended_range(winsorise(values)))


def best_link(coded: CodedRows, target: FloatArray) -> Link:
    """The target as it is, its square root or its logarithm: whichever a process predicts best.

    These are the Box-Cox transforms with powers 1, 1/2 and 0. Leave-one-out error is what matters,
    but it is noisy on few rows, and the marginal likelihood steadies it. A target with negative
    values is first shifted, and reflected if its long tail is downward.

    Args:
        coded: The training rows.
        target: Each one's target.
    """
    size = int(np.clip(_ROWS_PER_LENGTH_SCALE * len(coded.features), *_SAMPLE_ROWS))
    first_of_each_scenario = np.unique(coded.groups, return_index=True)[1]
    rows = sample(first_of_each_scenario, size, coded.seed)
    truth = target[rows]
    if len(np.unique(truth)) < _MIN_DISTINCT_TARGETS:
        return fitted_link(target)
    dense = coded.weighted_dense(rows)
    tail_is_down = target.max() <= 0 or (target.min() < 0 and target.mean() < np.median(target))
    sign = -1 if tail_is_down else 1

    def loss(link: Link, kernel: Kernel) -> float:
        values = link.values(truth)
        regression = Regression(dense, coded.encoder.owners, values[:, None], kernel)
        residuals = regression.posterior.leave_one_out_residuals()[:, 0]
        mae = np.abs(link.scores(values - residuals) - truth).mean()
        # The Jacobian makes likelihoods on different scales comparable.
        step = sign * _DIFFERENCE_STEP * np.ptp(truth)
        log_jacobian = np.log((link.values(truth + step) - values) / step).sum()
        log_evidence = regression.log_evidence + log_jacobian
        return len(rows) * np.log(mae + np.finfo(float).tiny) - _EVIDENCE_WEIGHT * log_evidence

    identity = fitted_link(target, IDENTITY)
    root = fitted_link(target, sign * SQUARE)
    logarithm = fitted_link(target, sign * EXPONENTIAL)
    # The square root lies between the others, so their searches start from its length scales.
    root_kernel = length_scales(coded, root.values(target), rows)
    candidates = [
        (identity, length_scales(coded, identity.values(target), rows, root_kernel)),
        (root, root_kernel),
        (logarithm, length_scales(coded, logarithm.values(target), rows, root_kernel)),
    ]
    best, _ = min(candidates, key=lambda candidate: loss(*candidate))
    return best


def _extended_range(values: FloatArray) -> tuple[float, float]:
    margin = _EXTRAPOLATION * np.ptp(values)
    return float(values.min() - margin), float(values.max() + margin)
