"""The `reduce` analysis: a reduction, its report and the reduced table."""

from contextlib import nullcontext
from typing import Literal

import numpy as np
import polars as pl

from hotwash.analyses.reduction import default, paper
from hotwash.analyses.reduction.clustering import correlation_map
from hotwash.analyses.reduction.elimination import residual_variances
from hotwash.analyses.reduction.formulas import Formula, clipped_r2, formula_text
from hotwash.analyses.reduction.hierarchy import derived_parents, leaf_weights, score_shift
from hotwash.analyses.reduction.indicators import Indicators, standardise
from hotwash.analyses.reduction.task import Reduction, ReductionTask
from hotwash.analyses.running import Result
from hotwash.errors import InvalidInput
from hotwash.learning.threads import one_blas_thread
from hotwash.progress import Progress, stage
from hotwash.schemas.reduction import Derived, Dropped, ReduceParams, ReduceReport
from hotwash.tables.roles import expand
from hotwash.tables.selection import Selection

METHODS = {"default": default.reduce_indicators, "paper": paper.reduce_indicators}
MAX_INDICATORS = 3000
"""The time grows with the cube of their number, and each copy of their correlations takes 72 MB."""
_MIN_INDICATORS_FOR_THREADS = 500
"""On smaller matrices, BLAS's threads spend longer waiting for each other than working."""


def check_options(
    selection: Selection, params: ReduceParams
) -> tuple[set[str], dict[str, float] | None]:
    """The protected indicators and the leaves' weights, if `params` suit `selection`."""
    if len(selection.inputs) > MAX_INDICATORS:
        raise InvalidInput(
            f"Reduction takes at most {MAX_INDICATORS:,} indicators, and the table has "
            f"{len(selection.inputs):,}; ignore some, or reduce them in groups."
        )
    protected = {*expand(params.protect, selection.inputs)}
    return protected, leaf_weights(params) if params.leaves() else None


def reduce(selection: Selection, params: ReduceParams, progress: Progress) -> Result[ReduceReport]:
    """Choose the indicators to drop, and give the report with the table that remains.

    Args:
        selection: The rows and the indicators.
        params: The method, its threshold, and what is known of the indicators.
        progress: Told how far the work has come.
    """
    is_small = len(selection.inputs) < _MIN_INDICATORS_FOR_THREADS
    with one_blas_thread if is_small else nullcontext():
        return _reduce(selection, params, progress)


def _reduce(selection: Selection, params: ReduceParams, progress: Progress) -> Result[ReduceReport]:
    protected, weights = check_options(selection, params)
    indicators = standardise(selection, params, stage(progress, 0, 0.3))
    parents = derived_parents(indicators, params.hierarchy)
    derived = np.zeros(len(indicators.names), dtype=np.bool_)
    derived[[parent.target for parent in parents]] = True
    is_protected = np.array([name in protected for name in indicators.names], dtype=np.bool_)
    task = ReductionTask(selection, params, indicators, is_protected, derived)
    reduction = METHODS[params.method](task, stage(progress, 0.3, 0.95))

    dropped = [*_constants(selection, indicators, protected), *_explained(task, reduction)]
    dropped.sort(key=lambda indicator: (-indicator.r2, indicator.name))
    dropped_names = [indicator.name for indicator in dropped]
    kept = sorted({*selection.inputs}.difference(dropped_names), key=selection.inputs.index)
    score = score_shift(selection.frame, weights, dropped) if weights else None
    warnings = list(reduction.warnings)
    if weights and score is None:
        warnings.append("The overall score can't be compared: almost every run has a blank in it.")
    report = ReduceReport(
        summary=_summary(kept, dropped, reduction),
        method=params.method,
        scope=selection.scope,
        warnings=warnings,
        kept=kept,
        dropped=dropped,
        derived=[_derived(indicators, parent) for parent in parents],
        threshold=reduction.threshold,
        associated_sets=reduction.associated_sets,
        cost_saved=sum(params.costs.get(name, 1.0) for name in dropped_names)
        if params.costs
        else None,
        score=score,
        correlations=correlation_map(indicators),
    )
    unwanted = {*dropped_names}
    columns = [column for column in selection.source if column.name not in unwanted]
    return Result(report, table=pl.DataFrame(columns))


def _constants(selection: Selection, indicators: Indicators, protected: set[str]) -> list[Dropped]:
    return [
        Dropped(
            name=name,
            r2=1,
            adjusted_r2=1,
            explained_by=[],
            formula=formula_text(name, [], [], value, exact=True, digits=15),
            formula_r2=1,
            coefficients=[],
            intercept=value,
            rows=selection.table.column(name).count(),
            reason="constant",
        )
        for name, value in indicators.constants.items()
        if name not in protected
    ]


def _explained(task: ReductionTask, reduction: Reduction) -> list[Dropped]:
    indicators = task.indicators
    dropped = []
    unexplained = residual_variances(indicators.correlations, reduction.kept)
    for formula in reduction.formulas:
        target = formula.target
        terms = [indicators.names[term] for term in formula.terms]
        coefficients, intercept = formula.in_units(indicators)
        if indicators.has_blanks:
            # Few rows may have all the kept indicators, so only the formula's R² is known.
            r2 = formula.r2
            regressors = len(terms)
        else:
            r2 = max(formula.r2, clipped_r2(1 - unexplained[target]))
            regressors = int(reduction.kept.sum())
        degrees_of_freedom = max(1, formula.rows - regressors - 1)
        dropped.append(
            Dropped(
                name=indicators.names[target],
                r2=r2,
                adjusted_r2=1 - (1 - r2) * (formula.rows - 1) / degrees_of_freedom,
                explained_by=terms,
                formula=formula.text(indicators),
                formula_r2=formula.r2,
                coefficients=coefficients,
                intercept=intercept,
                rows=formula.rows,
                reason="derived" if task.derived[target] else _kind_of(formula),
            )
        )
    return dropped


def _kind_of(formula: Formula) -> Literal["explained", "copy", "exact"]:
    if formula.r2 < 1:
        return "explained"
    return "copy" if len(formula.terms) == 1 else "exact"


def _derived(indicators: Indicators, parent: Formula) -> Derived:
    return Derived(
        name=indicators.names[parent.target],
        children=[indicators.names[term] for term in parent.terms],
        formula=parent.text(indicators),
    )


def _summary(kept: list[str], dropped: list[Dropped], reduction: Reduction) -> str:
    if dropped:
        lowest_r2 = dropped[-1].r2
        # Rounded down, so that "at least" is true.
        at_least = f"with an R² of at least {int(lowest_r2 * 1000) / 1000:g}"
        return (
            f"Keep {len(kept)} of {len(kept) + len(dropped)} indicators. They rebuild the other "
            f"{len(dropped)} {'exactly' if lowest_r2 == 1 else at_least}."
        )
    if reduction.threshold is None:
        return f"Keep all {len(kept)} indicators: no associated set has one to spare."
    return (
        f"Keep all {len(kept)} indicators: none that may be dropped is reliably rebuilt from the "
        f"others with an R² of {reduction.threshold:g}."
    )
