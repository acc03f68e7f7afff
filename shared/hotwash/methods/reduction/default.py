"""The default reduction: correlations propose what to drop, and the rows confirm it."""

import numpy as np

from hotwash.errors import listed
from hotwash.methods.analysis import Progress, stage
from hotwash.methods.reduction.elimination import Elimination, allowances
from hotwash.methods.reduction.formulas import doubt, short_formula
from hotwash.methods.reduction.outcome import Outcome, Problem


def reduce_all(problem: Problem, progress: Progress) -> Outcome:
    """A proposal that fails its checks is kept, and the rest are proposed again around it."""
    indicators, params = problem.indicators, problem.params
    costs = np.array([params.costs.get(name, 1.0) for name in indicators.names])
    costs[problem.derived & ~problem.protected] = 1e15
    # Of two alike, the one with more blanks goes, so that its values can be rebuilt.
    gaps = 20 * indicators.blanks // indicators.rows
    urgency = np.unique(costs, return_inverse=True)[1] * 32 + gaps
    enough = allowances(params.threshold, indicators.rows, len(indicators.names))
    elimination = Elimination(indicators.correlations, enough)
    protected, doubts = problem.protected.copy(), dict[str, list[str]]()
    while True:
        kept = elimination.choose(protected, urgency, costs, stage(progress, 0, 0.5))
        formulas, dropped = [], np.flatnonzero(~kept).tolist()
        for done, target in enumerate(dropped):
            progress(0.5 + 0.5 * done / len(dropped), "Checking formulas")
            formula = short_formula(indicators, target, kept, enough)
            others = int(np.count_nonzero(kept))
            reason = doubt(indicators, formula, others, params.threshold, problem.selection.groups)
            if reason is None:
                formulas.append(formula)
            else:
                kept[target] = protected[target] = True
                doubts.setdefault(reason, []).append(indicators.names[target])
        if len(formulas) == len(dropped):
            break
    warnings = [
        f"Kept {listed(sorted(names))}, though other indicators seem to explain them: {reason}."
        for reason, names in doubts.items()
    ]
    return Outcome(kept, formulas, params.threshold, warnings=warnings)
