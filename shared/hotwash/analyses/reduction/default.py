"""The default reduction: correlations propose what to drop, and the rows confirm it."""

import numpy as np

from hotwash.analyses.reduction.elimination import Elimination, allowances
from hotwash.analyses.reduction.formulas import Fit, doubt, short_formula
from hotwash.analyses.reduction.indicators import Indicators
from hotwash.analyses.reduction.outcome import Outcome, Problem
from hotwash.errors import listed
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

_DERIVED_COST = 1e15
"""More than any that a user can give, so that derived parents go first and never come back."""


def reduce_all(problem: Problem, progress: Progress) -> Outcome:
    """A proposal that fails its checks is kept, and the rest are proposed again around it."""
    indicators, threshold = problem.indicators, problem.params.threshold
    costs, urgency = _priorities(problem)
    enough = allowances(threshold, indicators.rows, len(indicators.names))
    protected, apart = problem.protected.copy(), np.zeros_like(problem.protected)
    doubts: dict[str, set[str]] = {}
    while True:
        elimination = Elimination(_without(indicators.correlations, apart), enough)
        kept = elimination.choose(protected, urgency, costs, stage(progress, 0, 0.5))
        formulas, dropped = [], np.flatnonzero(~kept).tolist()
        for done, target in enumerate(dropped):
            progress(0.5 + 0.5 * done / len(dropped), "Checking formulas")
            formula = short_formula(indicators, target, kept & ~apart, enough)
            others = int(np.count_nonzero(kept))
            reason = doubt(indicators, formula, others, threshold, problem.selection.groups)
            if reason is None:
                formulas.append(formula)
                continue
            scarce = _scarcest(indicators, formula)
            if scarce is not None:
                apart[scarce], target = True, scarce
            kept[target] = protected[target] = True
            doubts.setdefault(reason, set()).add(indicators.names[target])
        if len(formulas) == len(dropped):
            return Outcome(kept, formulas, threshold, warnings=_warnings(problem, doubts, formulas))


def _priorities(problem: Problem) -> tuple[FloatArray, IntArray]:
    """Each indicator's cost, and how soon to try dropping it: by cost, then by its blanks."""
    indicators = problem.indicators
    costs = np.array([problem.params.costs.get(name, 1.0) for name in indicators.names])
    costs[problem.derived & ~problem.protected] = _DERIVED_COST
    gaps = -(-20 * indicators.blanks // indicators.rows)
    return costs, np.unique(costs, return_inverse=True)[1] * 32 + gaps


def _scarcest(indicators: Indicators, formula: Fit) -> int | None:
    """The member of a failed formula that is so seldom present that anything would seem to fit."""
    member = max([formula.target, *formula.terms], key=indicators.blanks.__getitem__)
    blanks = indicators.blanks[member]
    present = indicators.rows - blanks
    return member if blanks > present or (blanks and present < 2 * len(indicators.names)) else None


def _without(correlations: FloatArray, apart: BoolArray) -> FloatArray:
    """The correlations as if those indicators were unrelated to all others."""
    return np.where(apart[:, None] | apart, np.eye(len(apart)), correlations)


def _warnings(problem: Problem, doubts: dict[str, set[str]], formulas: list[Fit]) -> list[str]:
    indicators = problem.indicators
    warnings = [
        f"Kept {listed(sorted(names))}, which others seem to explain, because {reason}."
        for reason, names in doubts.items()
    ]
    patchy = [
        indicators.names[formula.target]
        for formula in formulas
        if formula.rows < 0.9 * (indicators.rows - indicators.blanks[formula.target])
    ]
    if patchy:
        warnings.append(
            f"Blanks in the kept indicators leave more than a tenth of the values of "
            f"{listed(patchy)} with no way to rebuild them; protect any that you need in every row."
        )
    return warnings
