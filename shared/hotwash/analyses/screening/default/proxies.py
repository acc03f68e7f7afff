"""A factor that is correlated with an active one helps to predict where that one is blank.

Such a proxy has no effect of its own. So it is judged on the complete cases: the points at which
the active factor has a value.
"""

from collections.abc import Collection

import numpy as np

from hotwash.analyses.screening.default.evidence import Trial
from hotwash.analyses.screening.default.points import Points
from hotwash.analyses.screening.study import Study
from hotwash.schemas.arrays import FloatArray, IntArray

# This many points give a correlation to within about 0.016.
CORRELATION_POINTS = 4000
# A squared correlation that exceeds chance by less than this can fill in next to nothing.
MIN_DEPENDENCE = 0.001
# On fewer complete cases than either of these, an active factor would fail for want of points.
MIN_COMPLETE_SHARE = 0.1
MIN_COMPLETE_CASES = 40
# In log evidence. The factor has passed the threshold for many tests, and this is a single one.
RETEST_THRESHOLD = 2.0


def proxied_by(study: Study, points: Points, factor: int, others: Collection[int]) -> list[int]:
    """Those of the `others` whose blanks `factor` could fill, the most correlated first.

    Args:
        study: Says which factors have blanks.
        points: The factors' values.
        factor: The possible proxy.
        others: The factors for which it may be one.
    """
    with_blanks = [at for at in others if study.features[at].has_blanks and at != factor]
    if not with_blanks:
        return []
    rows = points.splits[-1][:CORRELATION_POINTS]
    own = _unit_columns(study, points, rows, factor)
    dependence = {}
    for other in with_blanks:
        squares = (own.T @ _unit_columns(study, points, rows, other)) ** 2
        # Under independence, rows × Σr² is about χ². This is its mean plus four deviations.
        by_chance = (squares.size + 4 * np.sqrt(2 * squares.size)) / len(rows)
        dependence[other] = squares.sum() - by_chance
    closest = sorted(with_blanks, key=lambda other: -dependence[other])
    return [other for other in closest if dependence[other] > MIN_DEPENDENCE]


def complete_cases(
    study: Study, points: Points, rows: IntArray, factor: int, others: Collection[int]
) -> IntArray:
    """The `rows` in which `factor` fills no blank, as long as enough are left.

    The other arguments are those of `proxied_by`.
    """
    fewest = max(MIN_COMPLETE_CASES, MIN_COMPLETE_SHARE * len(rows))
    for other in proxied_by(study, points, factor, others):
        known = _rows_with_value(study, points, rows, other)
        if len(known) >= fewest:
            rows = known
    return rows


def without_proxies(
    study: Study, points: Points, rows: IntArray, response: int, trial: Trial
) -> list[int]:
    """The confirmed factors that have an effect of their own.

    Args:
        study: Says which factors have blanks.
        points: The factors and responses.
        rows: The split's training points.
        response: The response that the factors were confirmed for.
        trial: The confirmed factors, with their kernel.
    """

    def gain_on(cases: IntArray, factor: int, trial: Trial) -> float:
        evidence = points.evidence(study, cases, response)
        if evidence.flat:
            return np.inf
        whole = evidence.fitted(trial)
        return evidence.of(whole) - evidence.of(evidence.fitted(whole.without([factor])))

    def gain(factor: int, trial: Trial) -> float:
        cases = complete_cases(study, points, rows, factor, trial.scales)
        if len(cases) == len(rows):
            return np.inf
        found = gain_on(cases, factor, trial)
        if found < RETEST_THRESHOLD and study.features[factor].has_blanks:
            # Its own blanks handicap an active factor against one that is always known here.
            both_known = _rows_with_value(study, points, cases, factor)
            if len(both_known) >= MIN_COMPLETE_CASES:
                return max(found, gain_on(both_known, factor, trial))
        return found

    doubtful = list(trial.scales)
    while True:
        gains = {factor: gain(factor, trial) for factor in doubtful}
        doubtful = [factor for factor in doubtful if gains[factor] < RETEST_THRESHOLD]
        if not doubtful:
            return list(trial.scales)
        # Two closely correlated factors both fail, so only the weakest goes each time.
        doubtful.sort(key=gains.__getitem__)
        trial = trial.without([doubtful.pop(0)])


def _rows_with_value(study: Study, points: Points, rows: IntArray, factor: int) -> IntArray:
    is_blank_column = study.columns([factor])[-1]
    return rows[points.dense[rows, is_blank_column] == 0]


def _unit_columns(study: Study, points: Points, rows: IntArray, factor: int) -> FloatArray:
    """The factor's columns, centred and of length 1, with 0 for a blank."""
    values = points.robust[np.ix_(rows, study.columns([factor]))].astype(np.float64)
    known = np.ones((len(rows), 1))
    if study.features[factor].has_blanks:
        known = 1 - values[:, -1:]
        values = values[:, :-1]
    means = (values * known).sum(axis=0) / max(known.sum(), 1)
    centred = (values - means) * known
    return centred / np.linalg.norm(centred, axis=0).clip(1e-9)
