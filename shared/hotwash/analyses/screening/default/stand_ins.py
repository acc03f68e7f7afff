"""A factor that follows a real one helps to predict the runs in which that one is blank.

That is no effect of its own. So it is judged on the points where the real one has a value.
"""

from collections.abc import Collection

import numpy as np

from hotwash.analyses.screening.default.points import Points
from hotwash.analyses.screening.evidence import Trial
from hotwash.analyses.screening.study import Study
from hotwash.schemas.arrays import FloatArray, IntArray

_COMPARED_POINTS, _LEAST_DEPENDENCE = 4000, 0.001
_LEAST_SHARE_KEPT, _FEWEST_KEPT = 0.1, 40
# The factor has passed the full bar once, so this second test is a single one.
_BAR = 2.0


def followed(study: Study, points: Points, factor: int, others: Collection[int]) -> list[int]:
    """Those of the `others` that have blanks and that the factor follows, the closest first."""
    gapped = [other for other in others if study.features[other].has_blanks and other != factor]
    if not gapped:
        return []
    rows = points.splits[-1][:_COMPARED_POINTS]
    own, dependence = _unit_columns(study, points, rows, factor), {}
    for other in gapped:
        squares = (own.T @ _unit_columns(study, points, rows, other)) ** 2
        by_chance = (squares.size + 4 * np.sqrt(2 * squares.size)) / len(rows)
        dependence[other] = squares.sum() - by_chance
    closest = sorted(gapped, key=lambda other: -dependence[other])
    return [other for other in closest if dependence[other] > _LEAST_DEPENDENCE]


def telling_rows(
    study: Study, points: Points, rows: IntArray, factor: int, others: Collection[int]
) -> IntArray:
    """The rows in which the factors that it follows have values, as long as enough are left."""
    least = max(_FEWEST_KEPT, _LEAST_SHARE_KEPT * len(rows))
    for other in followed(study, points, factor, others):
        known = _known(study, points, rows, other)
        rows = known if len(known) >= least else rows
    return rows


def without_stand_ins(
    study: Study, points: Points, rows: IntArray, response: int, trial: Trial
) -> list[int]:
    """The trial's factors that have an effect of their own."""

    def gain(factor: int, trial: Trial) -> float:
        telling = telling_rows(study, points, rows, factor, trial.scales)
        if len(telling) == len(rows):
            return np.inf
        found = gain_on(telling, factor, trial)
        if found < _BAR and study.features[factor].has_blanks:
            # Its own blanks handicap a real factor against a twin that is always known here.
            both = _known(study, points, telling, factor)
            if len(both) >= _FEWEST_KEPT:
                return max(found, gain_on(both, factor, trial))
        return found

    def gain_on(telling: IntArray, factor: int, trial: Trial) -> float:
        evidence = points.evidence(study, telling, response)
        if evidence.flat:
            return np.inf
        whole = evidence.fitted(trial)
        return evidence.of(whole) - evidence.of(evidence.fitted(whole.without([factor])))

    doubtful = list(trial.scales)
    while True:
        gains = {factor: gain(factor, trial) for factor in doubtful}
        doubtful = sorted((f for f in gains if gains[f] < _BAR), key=gains.__getitem__)
        if not doubtful:
            return list(trial.scales)
        # Two that follow each other closely both fail, so only one goes at a time.
        trial = trial.without([doubtful.pop(0)])


def _known(study: Study, points: Points, rows: IntArray, gapped: int) -> IntArray:
    return rows[points.dense[rows, study.columns([gapped])[-1]] == 0]


def _unit_columns(study: Study, points: Points, rows: IntArray, factor: int) -> FloatArray:
    """Its columns, centred and of length 1, with 0 for a blank."""
    values = points.tamed[np.ix_(rows, study.columns([factor]))].astype(np.float64)
    known = np.ones((len(rows), 1))
    if study.features[factor].has_blanks:
        values, known = values[:, :-1], 1 - values[:, -1:]
    values = (values - (values * known).sum(axis=0) / max(known.sum(), 1)) * known
    return values / np.linalg.norm(values, axis=0).clip(1e-9)
