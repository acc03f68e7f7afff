"""What these runs can't tell, in words."""

import numpy as np

from hotwash.analyses.screening.derived import dependencies
from hotwash.analyses.screening.study import Study
from hotwash.errors import counted, listed
from hotwash.schemas.arrays import BoolArray
from hotwash.schemas.screening import TargetReport

# With fewer design points than either of these, finding no effect says little.
MIN_POINTS_PER_FACTOR = 2
MIN_POINTS = 30
# At this rank correlation two factors share nine tenths of their variance.
CLOSE_CORRELATION = 0.95
# Above this RRMSE a surrogate explains less than a fifth of the variance.
POOR_RRMSE = 0.9
# Further warnings of one kind are summed up or left out, lest they bury the rest.
MAX_OF_A_KIND = 3


def cautions(
    study: Study, selected: BoolArray, never_varied: list[str], targets: list[TargetReport]
) -> list[str]:
    """The report's warnings.

    Args:
        study: The runs and their design.
        selected: Marks the selected factors.
        never_varied: The settings that were held fixed.
        targets: Each response's report.
    """
    found = []
    if never_varied:
        found.append(f"These never varied, so their effect is unknown: {listed(never_varied)}.")
    found += _design(study)
    found += _aliases(study, selected)
    found += _collinear(study, selected)
    unexplained = [target.name for target in targets if target.error.rrmse > POOR_RRMSE]
    if unexplained and study.layout.baseline is None:
        found.append(
            f"The surrogate predicts {listed(unexplained)} little better than the mean does, so "
            "most of the variation is noise or needs more runs to explain."
        )
    return found


def _design(study: Study) -> list[str]:
    layout = study.layout
    points = int(study.points.max()) + 1
    factors = len(study.features)
    replicated = points < len(study.points)
    # A replicated factorial tests every factor directly, however few its points.
    is_replicated_factorial = replicated and layout.matches is not None and layout.baseline is None
    found = []
    if points < max(MIN_POINTS_PER_FACTOR * factors, MIN_POINTS) and not is_replicated_factorial:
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


def _aliases(study: Study, selected: BoolArray) -> list[str]:
    names = np.array(study.names)
    sets = sorted(study.layout.alias_sets, key=lambda factors: not selected[factors].any())
    found = [
        f"{listed(names[factors].tolist())} only moved together, so the runs can't tell them apart."
        for factors in sets[:MAX_OF_A_KIND]
    ]
    if len(sets) > MAX_OF_A_KIND:
        more = counted(len(sets) - MAX_OF_A_KIND, "more set")
        found.append(f"{more} of factors only moved together.")
    return found


def _collinear(study: Study, selected: BoolArray) -> list[str]:
    names = np.array(study.names)
    layout = study.layout
    # Pairs of a selected factor and one that is not.
    close = layout.correlations >= CLOSE_CORRELATION
    close &= (selected & layout.is_representative)[:, None] & ~selected
    correlated = np.flatnonzero(close.any(axis=1))
    found = []
    for factor in correlated[:MAX_OF_A_KIND]:
        found.append(
            f"{study.names[factor]!r} is selected, but may stand in for a factor that follows it "
            f"closely: {listed(names[close[factor]].tolist(), most=4)}."
        )
    rest = correlated[MAX_OF_A_KIND:]
    if len(rest):
        partners = listed(names[close[rest].any(axis=0)].tolist())
        found.append(f"Likewise, {listed(names[rest].tolist())} may stand in for {partners}.")

    determined = [
        (factor, others)
        for factor, others in dependencies(study, selected).items()
        if not close[factor, others].all()
    ]
    for factor, others in determined[:MAX_OF_A_KIND]:
        found.append(
            f"{study.names[factor]!r} is selected, but is nearly or wholly determined by "
            f"{listed(names[others].tolist())}; if one of these columns is computed from the rest, "
            "ignore it and screen again."
        )
    return found
