"""The runs with each scenario's replicates averaged, as the default method fits them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from hotwash.analyses.screening.evidence import Evidence
from hotwash.analyses.screening.study import Study, standardised
from hotwash.schemas.arrays import Array, FloatArray, IntArray

MOST_POINTS = 700
"""A Gaussian process is cubic in its points, so it takes a sample of a larger table."""
_SKEWED, _HEAVY_TAILED = 2.0, 12.0


@dataclass(frozen=True)
class Points:
    dense: FloatArray
    tamed: FloatArray
    """`dense`, with the normal scores of any numeric factor that has outliers."""
    values: FloatArray
    """Of shape (points, responses). NaN where every replicate is blank."""
    scores: FloatArray
    """What factors are selected on: `values` standardised, or normal scores if they are skewed."""
    splits: list[IntArray]
    """Each split's training points, shuffled, so that its first few are a fair sample."""
    folds: IntArray

    @property
    def many(self) -> bool:
        """Whether a process's sample leaves out enough points to be worth other models."""
        return len(self.dense) > 1.5 * MOST_POINTS

    def training(self, split: int, response: int) -> IntArray:
        rows = self.splits[split]
        return rows[~np.isnan(self.values[rows, response])]

    def evidence(self, study: Study, rows: IntArray, response: int) -> Evidence:
        """What a process can learn of the response from the first of these rows."""
        rows = rows[:MOST_POINTS]
        dense = self.tamed[rows].astype(np.float64)
        return Evidence(dense, study.owners, self.scores[rows, response, None])


def points_of(study: Study, seed: int) -> Points:
    first = np.unique(study.points, return_index=True)[1]
    in_order = len(first) == len(study.points) and (np.diff(first) == 1).all()
    dense = tamed = study.dense if in_order else study.dense[first]
    for factor, feature in enumerate(study.features):
        column = study.columns([factor])[0]
        values = dense[:, column].astype(np.float64)
        if feature.type == "number" and _lopsided(values):
            tamed = dense.copy() if tamed is dense else tamed
            tamed[:, column] = normal_scores(values)

    order = np.random.default_rng(seed).permutation(len(first))
    folds = study.folds[first]
    return Points(
        dense=dense,
        tamed=tamed,
        values=point_means(study.values, study.points)[0],
        scores=standardised(point_means(run_scores(study), study.points)[0])[0],
        splits=[order[folds[order] != split] for split in study.splits],
        folds=folds,
    )


def run_scores(study: Study, noise: FloatArray | None = None) -> FloatArray:
    """Each run's responses, standardised.

    Where a response, or its `noise` if that is given, is skewed, ranks replace it, lest a few
    extremes decide the tests.
    """
    scores = standardised(study.values)[0]
    for column, judged in zip(scores.T, (scores if noise is None else noise).T, strict=True):
        known = ~np.isnan(column)
        if _lopsided(judged[known]):
            column[known] = normal_scores(column[known])
    return scores


def point_means(values: FloatArray, points: IntArray) -> tuple[FloatArray, Array]:
    """Each column's mean over each point's runs, and how many of them had a value."""
    known = ~np.isnan(values)
    counts = np.column_stack([np.bincount(points, column) for column in known.T])
    sums = np.column_stack([np.bincount(points, column) for column in np.nan_to_num(values).T])
    return sums / np.where(counts > 0, counts, np.nan), counts


def normal_scores(values: FloatArray) -> FloatArray:
    return standardised(ndtri((rankdata(values) - 0.5) / len(values)))[0]


def _lopsided(values: FloatArray) -> bool:
    z = standardised(values)[0]
    square = z * z
    return bool(abs(np.mean(square * z)) > _SKEWED or np.mean(square * square) > _HEAVY_TAILED)
