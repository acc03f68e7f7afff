"""The default reduction: correlations propose what to drop, and the rows confirm it.

1. Backward elimination proposes a small set that explains all others: `elimination.py`.
2. Forward selection gives each dropped indicator a short formula: `formulas.py`.
3. Each formula is checked on the rows: `checks.py`. An indicator whose formula fails is kept, and
   the steps are taken again around it.
"""

import numpy as np

from hotwash.analyses.reduction.checks import reason_to_distrust
from hotwash.analyses.reduction.elimination import BackwardElimination, residual_allowances
from hotwash.analyses.reduction.formulas import Formula, short_formula
from hotwash.analyses.reduction.indicators import Indicators
from hotwash.analyses.reduction.task import Reduction, ReductionTask
from hotwash.errors import listed
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

_DERIVED_COST = 1e15
"""More than any that a user can give, so that derived parents go first and never come back."""
_BLANK_GRADES = 20
"""Shares of blanks are compared in steps of 5%, so that a few cells don't outweigh the fit."""


def reduce_indicators(task: ReductionTask, progress: Progress) -> Reduction:
    """A reduction that keeps the promise of `task`'s threshold, reporting to `progress`."""
    indicators = task.indicators
    threshold = task.params.threshold
    costs, priorities = _costs_and_priorities(task)
    allowances = residual_allowances(threshold, indicators.rows, len(indicators.names))
    protected = task.protected.copy()
    # Indicators that are too seldom present to explain others, or to be explained.
    isolated = np.zeros_like(protected)
    kept_for_reason: dict[str, set[str]] = {}
    while True:
        elimination = BackwardElimination(_isolating(indicators.correlations, isolated), allowances)
        kept = elimination.choose(protected, priorities, costs, stage(progress, 0, 0.5))
        dropped = np.flatnonzero(~kept).tolist()
        formulas = []
        for done, target in enumerate(dropped):
            progress(0.5 + 0.5 * done / len(dropped), "Checking formulas")
            formula = short_formula(indicators, target, kept & ~isolated, allowances)
            reason = reason_to_distrust(
                indicators, formula, int(kept.sum()), threshold, task.selection.groups
            )
            if reason is None:
                formulas.append(formula)
                continue
            scarce = _scarce_member(indicators, formula)
            if scarce is not None:
                isolated[scarce] = True
            to_keep = target if scarce is None else scarce
            kept[to_keep] = True
            protected[to_keep] = True
            kept_for_reason.setdefault(reason, set()).add(indicators.names[to_keep])
        if len(formulas) == len(dropped):
            warnings = _warnings(indicators, kept_for_reason, formulas)
            return Reduction(kept, formulas, threshold, warnings=warnings)


def _costs_and_priorities(task: ReductionTask) -> tuple[FloatArray, IntArray]:
    """Each indicator's cost, and how soon to try dropping it: by cost, then by its blanks."""
    indicators = task.indicators
    costs = np.array([task.params.costs.get(name, 1.0) for name in indicators.names])
    costs[task.derived & ~task.protected] = _DERIVED_COST
    cost_ranks = np.unique(costs, return_inverse=True)[1]
    blank_grades = np.ceil(_BLANK_GRADES * indicators.blanks / indicators.rows).astype(np.int64)
    return costs, cost_ranks * (_BLANK_GRADES + 1) + blank_grades


def _scarce_member(indicators: Indicators, formula: Formula) -> int | None:
    """The member of a failed formula that is so seldom present that anything would seem to fit."""
    member = max([formula.target, *formula.terms], key=indicators.blanks.__getitem__)
    blanks = indicators.blanks[member]
    present = indicators.rows - blanks
    return member if blanks > present or (blanks and present < 2 * len(indicators.names)) else None


def _isolating(correlations: FloatArray, isolated: BoolArray) -> FloatArray:
    """The correlations as if those indicators were unrelated to all others."""
    return np.where(isolated[:, None] | isolated, np.eye(len(isolated)), correlations)


def _warnings(
    indicators: Indicators, kept_for_reason: dict[str, set[str]], formulas: list[Formula]
) -> list[str]:
    warnings = [
        f"Kept {listed(sorted(names))}, which others seem to explain, because {reason}."
        for reason, names in kept_for_reason.items()
    ]
    partly_rebuilt = [
        indicators.names[formula.target]
        for formula in formulas
        if formula.rows < 0.9 * (indicators.rows - indicators.blanks[formula.target])
    ]
    if partly_rebuilt:
        warnings.append(
            f"Blanks in the kept indicators leave more than a tenth of the values of "
            f"{listed(partly_rebuilt)} with no way to rebuild them; protect any that you need in "
            "every row."
        )
    return warnings
