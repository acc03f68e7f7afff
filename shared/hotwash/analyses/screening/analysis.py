"""Screening from end to end: a method fits every split, and its fits become one report."""

import math

import numpy as np

from hotwash.analyses.running import Result
from hotwash.analyses.screening import paper
from hotwash.analyses.screening.cautions import cautions
from hotwash.analyses.screening.choice import Choice, choose, stability
from hotwash.analyses.screening.default import fitting
from hotwash.analyses.screening.effects import Sensitivity, effects
from hotwash.analyses.screening.model import Surrogate
from hotwash.analyses.screening.study import Fit, Study, study_of
from hotwash.analyses.screening.validation import Validation, validate
from hotwash.errors import counted, listed
from hotwash.learning.devices import choose_device
from hotwash.progress import Progress, stage
from hotwash.schemas.screening import (
    Effect,
    Errors,
    Factor,
    ScreenParams,
    ScreenReport,
    TargetFactor,
    TargetReport,
)
from hotwash.tables.selected_columns import CONSTANT
from hotwash.tables.selection import Selection
from hotwash.tables.structure.vocabulary import PROGRAMS_OWN, STEP_COUNT, is_named

METHODS = {"default": fitting.fit, "paper": paper.fit}
# Enough for a scatter plot, and few enough to keep a report small.
MAX_PLOTTED_RUNS = 300


def screen(selection: Selection, params: ScreenParams, progress: Progress) -> Result[ScreenReport]:
    """Rank and select the factors of a table, and fit a surrogate.

    Args:
        selection: The rows and columns to read.
        params: The targets, the method and its options.
        progress: Told how far the analysis has got.
    """
    device = choose_device(params.device)
    progress(0.0, "Reading the design")
    study = study_of(selection, params)
    fits, notes = METHODS[params.method](study, params, device, stage(progress, 0.02, 0.9))
    choices = [choose(study, fit, params.top_k) for fit in fits]

    progress(0.9, "Measuring the errors")
    validations, ablation = validate(study, fits, [choice.selected for choice in choices])
    targets = []
    for at, validation in enumerate(validations):
        progress(0.93 + 0.07 * at / len(validations), "Tracing the effects")
        targets.append(_target_report(study, at, fits[-1], choices, validation))
    progress(1.0, "Tracing the effects")
    factors = _factors(study, choices, targets)
    error = _mean_error([target.error for target in targets[: len(params.targets)]])
    scope = selection.scope
    never_varied = _never_varied(selection)
    report = ScreenReport(
        summary=_summary(factors, error, study),
        method=params.method,
        device=device,
        gpu_steps=["training the networks"] if device == "cuda" else [],
        scope=scope.model_copy(update={"notes": scope.notes + notes}),
        warnings=cautions(study, choices[-1].selected, never_varied, targets),
        factors=factors,
        error=error,
        ablation=ablation,
        targets=targets,
        folds=len(fits) - 1,
        never_varied=never_varied,
        moved_together=[[study.names[at] for at in aliased] for aliased in study.layout.alias_sets],
        one_at_a_time=study.layout.baseline is not None,
    )
    return Result(report, _surrogate(study, params.targets, fits[-1]))


def _surrogate(study: Study, targets: list[str], fit: Fit) -> Surrogate:
    often_blank = [response.target for response in study.responses if response.kind == "blank"]
    positive = {each.target: each.positive for each in study.responses if each.positive}
    return Surrogate(study.features, targets, fit.stack, often_blank, positive)


def _never_varied(selection: Selection) -> list[str]:
    """The settings that were held fixed, without the constants that a program always writes."""
    results = selection.structure.named("outcome")
    names = [
        column.name for column in selection.scope.columns_left_out if column.reason == CONSTANT
    ]
    return sorted(
        name
        for name in names
        if name not in results and not is_named(name, STEP_COUNT, PROGRAMS_OWN)
    )


def _target_report(
    study: Study, at: int, fit: Fit, choices: list[Choice], validation: Validation
) -> TargetReport:
    response = study.responses[at]
    choice = choices[-1]
    runs = np.flatnonzero(~np.isnan(response.values))
    sensitivity = Sensitivity(study, fit.stack, at, runs)
    found = effects(sensitivity, np.flatnonzero(choice.by_response[at]).tolist())
    shares = stability(study, [fold.by_response[at] for fold in choices[:-1]])
    p_values = np.full(len(shares), np.nan) if fit.p_values is None else fit.p_values[at]
    factors = [
        TargetFactor(
            name=study.names[factor],
            importance=fit.importance[at, factor],
            selected=choice.by_response[at, factor],
            stability=shares[factor],
            p_value=None if np.isnan(p_values[factor]) else p_values[factor],
            effect=found.get(factor),
        )
        for factor in np.argsort(-fit.importance[at], kind="stable").tolist()
    ]
    stride = math.ceil(len(validation.actual) / MAX_PLOTTED_RUNS) or 1
    return TargetReport(
        name=response.name,
        kind=response.kind,
        word=response.positive,
        rows=len(runs),
        error=validation.errors,
        ablation=validation.ablation,
        factors=factors,
        surrogate=fit.weights[at],
        training={name: curves[at] for name, curves in fit.training.items()},
        actual=validation.actual[::stride].tolist(),
        predicted=validation.predicted[::stride].tolist(),
    )


def _factors(study: Study, choices: list[Choice], targets: list[TargetReport]) -> list[Factor]:
    choice = choices[-1]
    shares = stability(study, [fold.selected for fold in choices[:-1]])
    effects_of: dict[str, dict[str, Effect]] = {name: {} for name in study.names}
    for target in targets:
        for ranked in target.factors:
            if ranked.effect:
                effects_of[ranked.name][target.name] = ranked.effect
    factors = []
    for factor in choice.ranking.tolist():
        name = study.names[factor]
        found = effects_of[name]
        strongest = max(found, key=lambda target: found[target].share, default=None)
        aliases = np.flatnonzero(study.layout.with_aliases([factor]))
        factors.append(
            Factor(
                name=name,
                importance=choice.importance[factor],
                selected=choice.selected[factor],
                stability=shares[factor],
                pinned=study.pinned[factor],
                targets=list(found),
                moves_with=[study.names[other] for other in aliases if other != factor],
                effect=None if strongest is None else found[strongest],
                effect_on=strongest,
            )
        )
    return factors


def _mean_error(errors: list[Errors]) -> Errors:
    mapes = [error.mape for error in errors if error.mape is not None]
    return Errors(
        mae=np.mean([error.mae for error in errors]),
        mape=np.mean(mapes) if mapes else None,
        rrmse=np.mean([error.rrmse for error in errors]),
    )


def _summary(factors: list[Factor], error: Errors, study: Study) -> str:
    failures = {response.name for response in study.responses if response.failed}
    causes = [factor.name for factor in factors if failures & set(factor.targets)]
    # A factor that only makes runs fail is named once, as a cause.
    selected = [
        factor.name
        for factor in factors
        if factor.selected and not (factor.name in causes and set(factor.targets) <= failures)
    ]
    if selected:
        total = counted(len(factors), "factor")
        found = f"Selected {len(selected)} of {total}: {listed(selected)}."
    elif len(factors) > 1:
        found = f"None of the {len(factors)} factors has an effect that these runs can show."
    else:
        found = f"The only factor, {factors[0].name!r}, has no effect that these runs can show."
    if causes:
        found += f" Whether a run fails depends on {listed(causes)}."
    elif failures:
        found += " No factor shows why runs fail."
    return f"{found} The surrogate's cross-validated RRMSE is {error.rrmse:.2f}."
