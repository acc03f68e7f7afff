"""Direct tests of each change, where scenarios differ in one factor alone.

That is so when a design changes one factor at a time from a baseline, and in a full factorial.
"""

import numpy as np
from scipy.special import fdtrc

from hotwash.analyses.screening.default.points import point_means, run_scores
from hotwash.analyses.screening.study import Study
from hotwash.schemas.arrays import FloatArray, IntArray

_FEWEST_REPLICATES = 4
_HIDDEN_CAUSE = 1e-3
# With no replicates a wild run looks like an effect, so the test assumes very heavy tails.
_GUESSED_FREEDOM = 3.0


def change_p_values(study: Study, splits: list[IntArray]) -> FloatArray:
    """Of shape (splits, responses, factors), and NaN where a factor can't be tested this way."""
    p_values = np.full((len(splits), len(study.responses), len(study.features)), np.nan)
    matches = study.layout.matches
    if matches is None:
        return p_values
    noise = study.values - point_means(study.values, study.points)[0][study.points]
    scores = run_scores(study, noise)
    means, counts = point_means(scores, study.points)
    scatter = point_means((scores - means[study.points]) ** 2, study.points)[0] * counts
    for split, response in np.ndindex(p_values.shape[:2]):
        rows = splits[split][counts[splits[split], response] > 0]
        mean, count, squares = (array[rows, response] for array in (means, counts, scatter))
        if (freedom := float((count - 1).sum())) >= _FEWEST_REPLICATES:
            # The noise may differ between scenarios, and a few replicates can agree by luck.
            variance = np.maximum(squares / np.maximum(count - 1, 1), squares.sum() / freedom)
        elif study.layout.baseline is not None and len(np.unique(mean)) > 2:
            variance, freedom = _pseudo_variance(mean), _GUESSED_FREEDOM
        else:
            continue
        weight = count / np.maximum(variance, 1e-18)
        *found, same = (_f_test(sets[rows], mean, weight, freedom) for sets in matches)
        # If scenarios with equal factors differ, so may any two, and a change proves nothing.
        if not same < _HIDDEN_CAUSE:
            p_values[split, response] = found
    changed = np.array([len(np.unique(sets)) for sets in matches[:-1]]) < len(set(matches[-1]))
    return np.where(changed, p_values, np.nan)[..., study.layout.leaders]


def _pseudo_variance(means: FloatArray) -> float:
    """Lenth's idea for a design with no replicates: most changes do nothing, and show the noise."""
    return float(1.5 * np.median(np.abs(means - np.median(means)))) ** 2


def _f_test(sets: IntArray, mean: FloatArray, weight: FloatArray, freedom: float) -> float:
    """The chance that the means within each set of matched points differ by noise alone."""
    sets = np.unique(sets, return_inverse=True)[1]
    contrasts = len(sets) - sets.max() - 1
    if not contrasts:
        return np.nan
    centre = np.bincount(sets, weight * mean) / np.bincount(sets, weight)
    return float(fdtrc(contrasts, freedom, weight @ (mean - centre[sets]) ** 2 / contrasts))
