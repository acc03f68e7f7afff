"""The paper's reduction: one redundant indicator from each strongly associated set."""

import numpy as np

from hotwash.analyses.mining import analysis as mining
from hotwash.analyses.reduction.elimination import unexplained_shares
from hotwash.analyses.reduction.formulas import short_formula
from hotwash.analyses.reduction.indicators import ridged
from hotwash.analyses.reduction.outcome import Outcome, Problem
from hotwash.progress import Progress
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.mining import MineParams


def multiple_correlations(correlations: FloatArray) -> FloatArray:
    """Each indicator's ρᵢ = √(rᵢᵀ R₋ᵢ⁻¹ rᵢ), which equals √(1 − 1/(R⁻¹)ᵢᵢ)."""
    return np.sqrt(np.maximum(0, 1 - 1 / np.linalg.inv(ridged(correlations)).diagonal()))


def associated_sets(problem: Problem, progress: Progress) -> list[list[str]]:
    thresholds = problem.params.model_dump(include={"min_support", "min_confidence", "min_lift"})
    return mining.associated_sets(
        problem.selection, MineParams(method="paper", **thresholds), progress
    )


def reduce_sets(problem: Problem, progress: Progress) -> Outcome:
    indicators, sets = problem.indicators, associated_sets(problem, progress)
    kept = np.ones(len(indicators.names), dtype=np.bool_)
    for names in sets:
        members = np.array(
            [indicators.positions[n] for n in names if n in indicators.positions], int
        )
        members = members[~problem.derived[members]]
        if len(members) > 1 and not problem.protected[members].all():
            rho = multiple_correlations(indicators.correlations[members][:, members])
            kept[members[np.where(problem.protected[members], -1, rho.round(12)).argmax()]] = False
    unexplained = unexplained_shares(indicators.correlations, kept)
    # With no threshold to reach, a formula stops when it is nearly as good as any.
    formulas = [
        short_formula(indicators, target, kept, np.full(len(kept), unexplained[target] + 0.02))
        for target in np.flatnonzero(~kept).tolist()
    ]
    warnings = []
    if not sets:
        warnings.append(
            "No rule passed the paper's thresholds, so no indicators are associated; lower "
            "min_support or min_lift, or use the default method."
        )
    for formula in formulas:
        if (r2 := max(formula.r2, 1 - unexplained[formula.target])) < problem.params.threshold:
            warnings.append(
                f"The paper's method drops {indicators.names[formula.target]!r}, although the kept "
                f"indicators explain only {r2:.0%} of it."
            )
    return Outcome(kept, formulas, None, sets, warnings)
