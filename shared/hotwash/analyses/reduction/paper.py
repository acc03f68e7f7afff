"""Cheng and You's reduction: one redundant indicator from each strongly associated set.

1. Each value is high or low, and
2. Apriori finds rules among those: `hotwash.analyses.mining.paper`.
3. Indicators that rules join form strongly associated sets: `associated_sets`. Parents that are
   weighted sums of their children are set aside: `hierarchy.derived_parents`.
4. In each set, the indicator with the largest multiple correlation is redundant:
   `multiple_correlations`.
"""

import numpy as np

from hotwash.analyses.mining import analysis as mining
from hotwash.analyses.reduction.elimination import residual_variances
from hotwash.analyses.reduction.formulas import short_formula
from hotwash.analyses.reduction.indicators import ridged
from hotwash.analyses.reduction.task import Reduction, ReductionTask
from hotwash.progress import Progress
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.mining import MineParams

_FORMULA_SLACK = 0.02
"""With no threshold to reach, a formula stops when its R² is this near to the best possible."""


def reduce_indicators(task: ReductionTask, progress: Progress) -> Reduction:
    """The paper's answer to `task`, reporting to `progress`."""
    indicators = task.indicators
    sets = associated_sets(task, progress)
    kept = np.ones(len(indicators.names), dtype=np.bool_)
    for names in sets:
        # Step 3: derived parents are set aside. A constant has no position.
        positions = [indicators.positions[name] for name in names if name in indicators.positions]
        members = np.array([at for at in positions if not task.derived[at]], dtype=np.int64)
        if len(members) > 1 and not task.protected[members].all():
            # Step 4. Rounding makes a tie of values that differ only by floating-point error.
            rho = multiple_correlations(indicators.correlations[np.ix_(members, members)]).round(12)
            rho[task.protected[members]] = -1
            kept[members[rho.argmax()]] = False

    # The rest is ours: a formula for each drop, and a warning where that fits poorly.
    residual = residual_variances(indicators.correlations, kept)
    formulas = []
    warnings = []
    if not sets:
        warnings.append(
            "No rule passed the paper's thresholds, so no indicators are associated; lower "
            "min_support or min_lift, or use the default method."
        )
    for target in np.flatnonzero(~kept).tolist():
        allowances = np.full(len(kept), residual[target] + _FORMULA_SLACK)
        formula = short_formula(indicators, target, kept, allowances)
        formulas.append(formula)
        if (r2 := max(formula.r2, 1 - residual[target])) < task.params.threshold:
            warnings.append(
                f"The paper's method drops {indicators.names[target]!r}, although the kept "
                f"indicators explain only {r2:.0%} of it."
            )
    return Reduction(kept, formulas, threshold=None, associated_sets=sets, warnings=warnings)


def associated_sets(task: ReductionTask, progress: Progress) -> list[list[str]]:
    """Steps 1 to 3, under the thresholds of `task`, reporting to `progress`."""
    thresholds = task.params.model_dump(include={"min_support", "min_confidence", "min_lift"})
    params = MineParams(method="paper", **thresholds)
    return mining.associated_sets(task.selection, params, progress)


def multiple_correlations(correlations: FloatArray) -> FloatArray:
    """Step 4: each ρᵢ = √(rᵢᵀ R₋ᵢ⁻¹ rᵢ) of R, `correlations`. It equals √(1 − 1/(R⁻¹)ᵢᵢ)."""
    inflation_factors = np.linalg.inv(ridged(correlations)).diagonal()
    return np.sqrt(np.maximum(0, 1 - 1 / inflation_factors))
