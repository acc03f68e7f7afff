"""Direct tests of each change, where scenarios with replicates differ in one factor alone.

That is so when a design changes one factor at a time from a baseline, and in a full factorial.
"""

import numpy as np
from scipy.special import fdtrc

from hotwash.methods.screening.points import point_means, run_scores
from hotwash.methods.screening.study import Study
from hotwash.schemas.arrays import FloatArray, IntArray

_FEWEST_REPLICATES = 4
_HIDDEN_CAUSE = 1e-3


def change_p_values(study: Study, splits: list[IntArray]) -> FloatArray:
    """Of shape (splits, responses, factors), and NaN where a factor can't be tested this way."""
    p_values = np.full((len(splits), len(study.responses), len(study.features)), np.nan)
    matches = study.layout.matches
    if matches is None:
        return p_values
    scores = run_scores(study)
    means, counts = point_means(scores, study.points)
    scatter = point_means((scores - means[study.points]) ** 2, study.points)[0] * counts
    for split, response in np.ndindex(p_values.shape[:2]):
        rows = splits[split][counts[splits[split], response] > 0]
        mean, count, squares = (array[rows, response] for array in (means, counts, scatter))
        if (count - 1).sum() >= _FEWEST_REPLICATES:
            *found, same = (_f_test(sets[rows], mean, count, squares) for sets in matches)
            # If scenarios with equal factors differ, so may any two, and a change proves nothing.
            if not same < _HIDDEN_CAUSE:
                p_values[split, response] = found
    changed = np.array([len(np.unique(sets)) for sets in matches[:-1]]) < len(set(matches[-1]))
    return np.where(changed, p_values, np.nan)[..., study.layout.leaders]


def _f_test(sets: IntArray, mean: FloatArray, count: FloatArray, squares: FloatArray) -> float:
    """The chance that the means within each set of matched points differ by noise alone.

    A point's variance is its own or the pooled one, whichever is larger: the noise may differ
    between scenarios, and a few replicates can agree by luck.
    """
    sets = np.unique(sets, return_inverse=True)[1]
    contrasts, freedom = len(sets) - sets.max() - 1, (count - 1).sum()
    if not contrasts:
        return np.nan
    pooled = max(squares.sum() / freedom, 1e-18)
    weight = count / np.maximum(squares / np.maximum(count - 1, 1), pooled)
    centre = np.bincount(sets, weight * mean) / np.bincount(sets, weight)
    return float(fdtrc(contrasts, freedom, weight @ (mean - centre[sets]) ** 2 / contrasts))
