"""The design points: the runs with their replicates averaged, as the default method fits them."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm, rankdata

from hotwash.analyses.screening.default.evidence import Evidence
from hotwash.analyses.screening.study import Study, standardised
from hotwash.schemas.arrays import Array, FloatArray, IntArray

# A Gaussian process is cubic in its points, and the search fits hundreds, so each sees a sample.
MAX_SEARCH_POINTS = 700
# An exponential distribution has a skewness of 2 and a kurtosis of 9. Beyond these limits a column
# is more extreme than that, and a few of its values would decide a test.
MAX_SKEWNESS = 2.0
MAX_KURTOSIS = 12.0


@dataclass(frozen=True)
class Points:
    """One row for each design point."""

    dense: FloatArray
    """The encoded factors."""
    robust: FloatArray
    """`dense`, with the normal scores of any numeric factor that has outliers."""
    values: FloatArray
    """The mean responses, of shape (points, responses). NaN where every replicate is blank."""
    scores: FloatArray
    """What factors are selected on: `values` standardised, or normal scores if they are skewed."""
    splits: list[IntArray]
    """Each split's training points, shuffled, so that its first few are a fair sample."""
    folds: IntArray
    """Each point's fold."""

    @property
    def many(self) -> bool:
        """Whether the process's sample leaves out a third of the points, so that networks pay."""
        return len(self.dense) > 1.5 * MAX_SEARCH_POINTS

    def training(self, split: int, response: int) -> IntArray:
        """The training points of `split` at which `response` has a value."""
        rows = self.splits[split]
        return rows[~np.isnan(self.values[rows, response])]

    def evidence(self, study: Study, rows: IntArray, response: int) -> Evidence:
        """What a process can learn of one of the `study`'s responses from the first of `rows`."""
        rows = rows[:MAX_SEARCH_POINTS]
        dense = self.robust[rows].astype(np.float64)
        return Evidence(dense, study.owners, self.scores[rows, response, None])


def points_of(study: Study, seed: int) -> Points:
    """The design points of `study`. `seed` shuffles each split."""
    _, first_runs = np.unique(study.points, return_index=True)
    # A large table's matrix is shared wherever it can be, and not copied.
    is_every_run = np.array_equal(first_runs, np.arange(len(study.points)))
    dense = study.dense if is_every_run else study.dense[first_runs]
    robust = dense
    for factor, feature in enumerate(study.features):
        column = study.columns([factor])[0]
        values = dense[:, column].astype(np.float64)
        if feature.type == "number" and _has_outliers(values):
            if robust is dense:
                robust = dense.copy()
            robust[:, column] = normal_scores(values)

    order = np.random.default_rng(seed).permutation(len(first_runs))
    folds = study.folds[first_runs]
    mean_values, _ = point_means(study.values, study.points)
    mean_scores, _ = point_means(run_scores(study), study.points)
    return Points(
        dense=dense,
        robust=robust,
        values=mean_values,
        scores=standardised(mean_scores).scores,
        splits=[order[folds[order] != split] for split in study.splits],
        folds=folds,
    )


def run_scores(study: Study, noise: FloatArray | None = None) -> FloatArray:
    """Each run's responses, standardised, or as normal scores where they have outliers.

    Args:
        study: The runs.
        noise: Each run's residuals. If given, outliers are looked for in these instead.
    """
    scores = standardised(study.values).scores
    examined = scores if noise is None else noise
    for response in range(scores.shape[1]):
        known = ~np.isnan(scores[:, response])
        if _has_outliers(examined[known, response]):
            scores[known, response] = normal_scores(scores[known, response])
    return scores


def point_means(values: FloatArray, points: IntArray) -> tuple[FloatArray, Array]:
    """Each column's mean over each point's runs, and how many of them had a value.

    Args:
        values: Of shape (runs, columns), with NaN for a blank.
        points: Each run's point.
    """
    known = ~np.isnan(values)
    counts = np.column_stack([np.bincount(points, column) for column in known.T])
    sums = np.column_stack([np.bincount(points, column) for column in np.nan_to_num(values).T])
    return sums / np.where(counts > 0, counts, np.nan), counts


def normal_scores(values: FloatArray) -> FloatArray:
    """The normal quantiles that have the same ranks as `values`, standardised."""
    return standardised(norm.ppf((rankdata(values) - 0.5) / len(values))).scores


def _has_outliers(values: FloatArray) -> bool:
    scores = standardised(values).scores
    squares = scores * scores
    skewness = np.mean(squares * scores)
    kurtosis = np.mean(squares * squares)
    return bool(abs(skewness) > MAX_SKEWNESS or kurtosis > MAX_KURTOSIS)
