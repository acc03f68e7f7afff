"""F tests of the contrasts between scenarios that differ in one factor alone.

There are such scenarios when a design changes one factor at a time from a baseline, and in a full
factorial.
"""

import numpy as np
from scipy import stats

from hotwash.analyses.screening.default.points import point_means, run_scores
from hotwash.analyses.screening.study import Study
from hotwash.schemas.arrays import FloatArray, IntArray

# With fewer degrees of freedom than this, replicates say too little about the noise.
MIN_REPLICATE_FREEDOM = 4
# With no replicates a wild run looks like an effect, so the test assumes very heavy tails.
UNREPLICATED_FREEDOM = 3.0
# Scenarios with equal factors that differ at this level show a cause that the table lacks. The
# level is strict, since a false alarm discards every test of the response.
HIDDEN_CAUSE_LEVEL = 1e-3


def contrast_p_values(study: Study, splits: list[IntArray]) -> FloatArray:
    """P-values of shape (splits, responses, factors), with NaN where there is no such test.

    Args:
        study: The runs and their design.
        splits: Each split's training points.
    """
    p_values = np.full((len(splits), len(study.responses), len(study.features)), np.nan)
    matches = study.layout.matches
    if matches is None:
        return p_values
    raw_means, _ = point_means(study.values, study.points)
    scores = run_scores(study, noise=study.values - raw_means[study.points])
    means, counts = point_means(scores, study.points)
    mean_squares, _ = point_means((scores - means[study.points]) ** 2, study.points)

    for split, response in np.ndindex(p_values.shape[:2]):
        rows = splits[split][counts[splits[split], response] > 0]
        mean = means[rows, response]
        count = counts[rows, response]
        squares = mean_squares[rows, response] * count
        freedom = float((count - 1).sum())
        if freedom >= MIN_REPLICATE_FREEDOM:
            # The noise may differ between scenarios, and a few replicates can agree by luck. So
            # each takes its own variance or the pooled one, whichever is larger.
            variance = np.maximum(squares / np.maximum(count - 1, 1), squares.sum() / freedom)
        elif study.layout.baseline is not None and len(np.unique(mean)) > 2:
            variance = _pseudo_variance(mean)
            freedom = UNREPLICATED_FREEDOM
        else:
            continue
        precision = count / np.maximum(variance, 1e-18)
        *by_factor, no_change = (_f_test(sets[rows], mean, precision, freedom) for sets in matches)
        # If scenarios with equal factors differ, so may any two, and a contrast proves nothing.
        if not no_change < HIDDEN_CAUSE_LEVEL:
            p_values[split, response] = by_factor

    set_counts = np.array([len(np.unique(sets)) for sets in matches])
    changed_alone = set_counts[:-1] < set_counts[-1]
    return np.where(changed_alone, p_values, np.nan)[..., study.layout.representatives]


def _pseudo_variance(means: FloatArray) -> float:
    """After Lenth's pseudo standard error: most changes do nothing, and so show the noise."""
    return float(1.5 * stats.median_abs_deviation(means)) ** 2


def _f_test(sets: IntArray, mean: FloatArray, precision: FloatArray, freedom: float) -> float:
    """The p-value of a weighted analysis of variance of the means within each set of points."""
    codes, sets = np.unique(sets, return_inverse=True)
    contrasts = len(sets) - len(codes)
    if not contrasts:
        return np.nan
    set_means = np.bincount(sets, precision * mean) / np.bincount(sets, precision)
    statistic = precision @ (mean - set_means[sets]) ** 2 / contrasts
    return float(stats.f.sf(statistic, contrasts, freedom))
