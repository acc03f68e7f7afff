"""The `reduce` analysis: a reduction, its report and the reduced table."""

from contextlib import nullcontext

import numpy as np
import polars as pl

from hotwash.analyses.reduction.clustering import correlation_map
from hotwash.analyses.reduction.default import reduce_all
from hotwash.analyses.reduction.elimination import unexplained_shares
from hotwash.analyses.reduction.formulas import Fit, spelled, tidy_r2
from hotwash.analyses.reduction.hierarchy import derived_parents, leaf_weights, score_shift
from hotwash.analyses.reduction.indicators import Indicators, standardise
from hotwash.analyses.reduction.outcome import Outcome, Problem
from hotwash.analyses.reduction.paper import reduce_sets
from hotwash.analyses.running import Result
from hotwash.errors import InvalidInput
from hotwash.learning.threads import one_blas_thread
from hotwash.progress import Progress, stage
from hotwash.schemas.reduction import Derived, Dropped, ReduceParams, ReduceReport
from hotwash.tables.roles import expand
from hotwash.tables.selection import Selection

METHODS = {"default": reduce_all, "paper": reduce_sets}
MOST_INDICATORS = 3000
_WORTH_THREADS = 500


def check_options(
    selection: Selection, params: ReduceParams
) -> tuple[set[str], dict[str, float] | None]:
    """The protected indicators, and the leaves' weights."""
    if len(selection.inputs) > MOST_INDICATORS:
        raise InvalidInput(
            f"Reduction takes at most {MOST_INDICATORS:,} indicators, and the table has "
            f"{len(selection.inputs):,}; ignore some, or reduce them in groups."
        )
    protected = {*expand(params.protect, selection.inputs)}
    return protected, leaf_weights(params) if params.leaves() else None


def reduce(selection: Selection, params: ReduceParams, progress: Progress) -> Result[ReduceReport]:
    with one_blas_thread if len(selection.inputs) < _WORTH_THREADS else nullcontext():
        return _reduce(selection, params, progress)


def _reduce(selection: Selection, params: ReduceParams, progress: Progress) -> Result[ReduceReport]:
    protected, weights = check_options(selection, params)
    indicators = standardise(selection, params, stage(progress, 0, 0.3))
    parents = derived_parents(indicators, params.hierarchy)
    derived = np.zeros(len(indicators.names), dtype=np.bool_)
    derived[[parent.target for parent in parents]] = True
    guarded = np.array([name in protected for name in indicators.names], dtype=np.bool_)
    problem = Problem(selection, params, indicators, guarded, derived)
    outcome = METHODS[params.method](problem, stage(progress, 0.3, 0.95))

    dropped = [*_constants(selection, indicators, protected), *_explained(problem, outcome)]
    dropped.sort(key=lambda indicator: (-indicator.r2, indicator.name))
    gone = [indicator.name for indicator in dropped]
    kept = sorted({*selection.inputs}.difference(gone), key=selection.inputs.index)
    score = score_shift(selection.frame, weights, dropped) if weights else None
    warnings = list(outcome.warnings)
    if weights and score is None:
        warnings.append("The overall score can't be compared: almost every run has a blank in it.")
    report = ReduceReport(
        summary=_summary(kept, dropped, outcome),
        method=params.method,
        scope=selection.scope,
        warnings=warnings,
        kept=kept,
        dropped=dropped,
        derived=[_derived(indicators, parent) for parent in parents],
        threshold=outcome.threshold,
        associated_sets=outcome.associated_sets,
        cost_saved=sum(params.costs.get(name, 1.0) for name in gone) if params.costs else None,
        score=score,
        correlations=correlation_map(indicators),
    )
    unwanted = {*gone}
    columns = [column for column in selection.source if column.name not in unwanted]
    return Result(report, table=pl.DataFrame(columns))


def _constants(selection: Selection, indicators: Indicators, protected: set[str]) -> list[Dropped]:
    return [
        Dropped(
            name=name,
            r2=1,
            adjusted_r2=1,
            explained_by=[],
            formula=spelled(name, [], [], value, exact=True, digits=15),
            formula_r2=1,
            coefficients=[],
            intercept=value,
            rows=selection.table.column(name).count(),
            reason="constant",
        )
        for name, value in indicators.constants.items()
        if name not in protected
    ]


def _explained(problem: Problem, outcome: Outcome) -> list[Dropped]:
    indicators, dropped = problem.indicators, []
    unexplained = unexplained_shares(indicators.correlations, outcome.kept)
    for formula in outcome.formulas:
        target, exact = formula.target, formula.r2 == 1
        name, terms = indicators.names[target], [indicators.names[term] for term in formula.terms]
        coefficients, intercept = formula.in_units(indicators)
        r2, used = max(formula.r2, tidy_r2(1 - unexplained[target])), int(outcome.kept.sum())
        if indicators.has_blanks:
            r2, used = formula.r2, len(terms)
        kind = "explained" if not exact else "copy" if len(terms) == 1 else "exact"
        dropped.append(
            Dropped(
                name=name,
                r2=r2,
                adjusted_r2=1 - (1 - r2) * (formula.rows - 1) / max(1, formula.rows - used - 1),
                explained_by=terms,
                formula=formula.text(indicators),
                formula_r2=formula.r2,
                coefficients=coefficients,
                intercept=intercept,
                rows=formula.rows,
                reason="derived" if problem.derived[target] else kind,
            )
        )
    return dropped


def _derived(indicators: Indicators, parent: Fit) -> Derived:
    name, children = indicators.names[parent.target], [indicators.names[t] for t in parent.terms]
    return Derived(name=name, children=children, formula=parent.text(indicators))


def _summary(kept: list[str], dropped: list[Dropped], outcome: Outcome) -> str:
    if dropped:
        return (
            f"Keep {len(kept)} of {len(kept) + len(dropped)} indicators. They rebuild the other "
            f"{len(dropped)} with an R² of at least {int(dropped[-1].r2 * 1000) / 1000:g}."
        )
    if outcome.threshold is None:
        return f"Keep all {len(kept)} indicators: no associated set has one to spare."
    return (
        f"Keep all {len(kept)} indicators: none that may be dropped is reliably rebuilt from the "
        f"others with an R² of {outcome.threshold:g}."
    )
