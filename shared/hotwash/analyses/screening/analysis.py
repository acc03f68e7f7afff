"""Screening from end to end: a method fits every split, and its fits become one report."""

import numpy as np

from hotwash.analyses.running import Result
from hotwash.analyses.screening import paper
from hotwash.analyses.screening.cautions import cautions
from hotwash.analyses.screening.choice import Choice, choose, stability
from hotwash.analyses.screening.default import fitting
from hotwash.analyses.screening.effects import Probe, effects
from hotwash.analyses.screening.model import Surrogate
from hotwash.analyses.screening.study import Fit, Study, study_of
from hotwash.analyses.screening.validation import Score, validate
from hotwash.errors import counted, listed
from hotwash.learning.devices import choose_device
from hotwash.progress import Progress, stage
from hotwash.schemas.screening import (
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
_PLOTTED_RUNS = 300


def screen(selection: Selection, params: ScreenParams, progress: Progress) -> Result[ScreenReport]:
    device = choose_device(params.device)
    progress(0.0, "Reading the design")
    study = study_of(selection, params)
    fits, notes = METHODS[params.method](study, params, device, stage(progress, 0.02, 0.9))
    choices = [choose(study, fit, params.top_k) for fit in fits]

    progress(0.9, "Measuring the errors")
    scores, ablation = validate(study, fits, [choice.selected for choice in choices])
    targets = []
    for at, score in enumerate(scores):
        progress(0.93 + 0.07 * at / len(scores), "Tracing the effects")
        targets.append(_target_report(study, at, fits[-1], choices, score))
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
        moved_together=[[study.names[at] for at in set_] for set_ in study.layout.moved_together],
        one_at_a_time=study.layout.baseline is not None,
    )
    model = Surrogate(
        study.features,
        params.targets,
        fits[-1].stack,
        [response.target for response in study.responses if response.kind == "blank"],
        {response.target: response.word for response in study.responses if response.word},
    )
    return Result(report, model)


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
    study: Study, at: int, fit: Fit, choices: list[Choice], score: Score
) -> TargetReport:
    response, choice = study.responses[at], choices[-1]
    error, ablation, pairs = score
    runs = np.flatnonzero(~np.isnan(response.values))
    probe = Probe(study, fit.stack, at, runs)
    found = effects(probe, np.flatnonzero(choice.by_response[at]).tolist())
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
    plotted = pairs[:: -(-len(pairs) // _PLOTTED_RUNS) or 1]
    return TargetReport(
        name=response.name,
        kind=response.kind,
        word=response.word,
        rows=len(runs),
        error=error,
        ablation=ablation,
        factors=factors,
        surrogate=fit.weights[at],
        training={name: curves[at] for name, curves in fit.training.items()},
        actual=plotted[:, 0].tolist(),
        predicted=plotted[:, 1].tolist(),
    )


def _factors(study: Study, choices: list[Choice], targets: list[TargetReport]) -> list[Factor]:
    choice, leaders = choices[-1], study.layout.leaders
    shares = stability(study, [fold.selected for fold in choices[:-1]])
    by_name = [{factor.name: factor.effect for factor in target.factors} for target in targets]
    factors = []
    for factor in choice.ranking:
        name = study.names[factor]
        found = {t.name: e for t, its in zip(targets, by_name, strict=True) if (e := its[name])}
        most = max(found, key=lambda target: found[target].share, default=None)
        family = np.flatnonzero(leaders == leaders[factor])
        factors.append(
            Factor(
                name=name,
                importance=choice.importance[factor],
                selected=choice.selected[factor],
                stability=shares[factor],
                pinned=study.pinned[factor],
                targets=list(found),
                moves_with=[study.names[other] for other in family if other != factor],
                effect=None if most is None else found[most],
                effect_on=most,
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
    only_causes = [f.name for f in factors if f.name in causes and set(f.targets) <= failures]
    selected = [f.name for f in factors if f.selected and f.name not in only_causes]
    found = (
        f"Selected {len(selected)} of {counted(len(factors), 'factor')}: {listed(selected)}."
        if selected
        else f"None of the {len(factors)} factors has an effect that these runs can show."
        if len(factors) > 1
        else f"The only factor, {factors[0].name!r}, has no effect that these runs can show."
    )
    if causes:
        found += f" Whether a run fails depends on {listed(causes)}."
    elif failures:
        found += " No factor shows why runs fail."
    return f"{found} The surrogate's cross-validated RRMSE is {error.rrmse:.2f}."
