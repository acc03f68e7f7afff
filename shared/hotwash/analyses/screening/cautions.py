"""What these runs can't tell, in words."""

import numpy as np

from hotwash.analyses.screening.derived import ties
from hotwash.analyses.screening.study import Study
from hotwash.errors import counted, listed
from hotwash.schemas.arrays import BoolArray
from hotwash.schemas.screening import TargetReport

_POINTS_PER_FACTOR, _FEW_POINTS = 2, 30
_CLOSE = 0.95
_UNEXPLAINED = 0.9
_MOST_OF_A_KIND = 3


def cautions(
    study: Study, selected: BoolArray, never_varied: list[str], targets: list[TargetReport]
) -> list[str]:
    found = []
    if never_varied:
        found.append(f"These never varied, so their effect is unknown: {listed(never_varied)}.")
    found += _design(study) + _look_alikes(study, selected)
    unexplained = [target.name for target in targets if target.error.rrmse > _UNEXPLAINED]
    if unexplained and study.layout.baseline is None:
        found.append(
            f"The surrogate predicts {listed(unexplained)} little better than the mean does, so "
            "most of the variation is noise or needs more runs to explain."
        )
    return found


def _design(study: Study) -> list[str]:
    points, factors = int(study.points.max()) + 1, len(study.features)
    replicated, layout = points < len(study.points), study.layout
    found = []
    if points < max(_POINTS_PER_FACTOR * factors, _FEW_POINTS) and (
        layout.matches is None or layout.baseline is not None or not replicated
    ):
        found.append(
            f"There are too few scenarios ({points}) for {counted(factors, 'factor')}, so one "
            "that is not selected may still matter; add scenarios rather than replicates."
        )
    if layout.baseline is not None:
        found.append(
            "The design changes one factor at a time from a baseline, so it shows no interactions, "
            "and the errors are those of predicting a change that was never run."
            + ("" if replicated else " With no replicates, the noise is guessed from the changes.")
        )
    return found


def _look_alikes(study: Study, selected: BoolArray) -> list[str]:
    names, layout = np.array(study.names), study.layout
    families = sorted(layout.moved_together, key=lambda family: not selected[family].any())
    found = [
        f"{listed(names[family].tolist())} only moved together, so the runs can't tell them apart."
        for family in families[:_MOST_OF_A_KIND]
    ]
    if len(families) > _MOST_OF_A_KIND:
        more = counted(len(families) - _MOST_OF_A_KIND, "more set")
        found.append(f"{more} of factors only moved together.")
    close = (layout.correlations >= _CLOSE) & (selected & layout.leading)[:, None] & ~selected
    twinned = np.flatnonzero(close.any(axis=1))
    for factor in twinned[:_MOST_OF_A_KIND]:
        found.append(
            f"{study.names[factor]!r} is selected, but may stand in for a factor that follows it "
            f"closely: {listed(names[close[factor]].tolist(), most=4)}."
        )
    if len(rest := twinned[_MOST_OF_A_KIND:]):
        twins = listed(names[close[rest].any(axis=0)].tolist())
        found.append(f"Likewise, {listed(names[rest].tolist())} may stand in for {twins}.")
    tied = [
        (f, others) for f, others in ties(study, selected).items() if not close[f, others].all()
    ]
    for factor, others in tied[:_MOST_OF_A_KIND]:
        found.append(
            f"{study.names[factor]!r} is selected, but is nearly or wholly determined by "
            f"{listed(names[others].tolist())}; if one of these columns is computed from the rest, "
            "ignore it and screen again."
        )
    return found
