"""The `train` analysis: a threat model, and a report on how far to trust it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hotwash.analyses.running import Result
from hotwash.analyses.threat.assembly import Assembly
from hotwash.analyses.threat.comparison import FOREST, compare
from hotwash.analyses.threat.effects import effects
from hotwash.analyses.threat.methods import fit
from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.problem import Problem, sample, scenarios
from hotwash.analyses.threat.strays import without_strays
from hotwash.errors import listed
from hotwash.learning.evaluation import score_error
from hotwash.learning.threads import together
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.evaluation import ScoreError
from hotwash.schemas.threat import Contender, Effect, TrainParams, TrainReport
from hotwash.tables.selection import Selection

_POINTS = 500
_FEW_ROWS = 20
_COPY = 0.999


def train(selection: Selection, params: TrainParams, progress: Progress) -> Result[TrainReport]:
    problem = Problem.of(selection, params)
    tasks: list[Callable[[Progress], Any]] = [partial(_learn, problem), partial(compare, problem)]
    (model, assembly, found), tested = together(tasks, progress)
    outputs = tested.outputs(assembly)
    errors = {name: score_error(tested.truth, each) for name, each in outputs.items()}
    scope = selection.scope.model_copy(deep=True)
    shown = sample(np.arange(len(tested.truth)), _POINTS)
    if tested.problem is not problem:
        own = score_error(problem.target[problem.folds.tested], assembly.held_out())
        learners, _ = tested.problem.folds.splits[0]
        scope.notes.append(
            f"The errors are those of models fitted on a sample of {len(learners):,} rows. "
            f"Within all {len(problem):,}, as the saved model is, the miss is {own.mae:.3g}."
        )
    report = TrainReport(
        summary=_summary(params, errors, found, scope.plans),
        method=params.method,
        scope=scope,
        warnings=_warnings(problem, errors[params.method]),
        target=params.target,
        profile="air-track" if problem.profile else None,
        coverage=params.coverage,
        error=errors[params.method],
        comparison=[Contender(name=name, **error.model_dump()) for name, error in errors.items()],
        transform=("none", "square root", "logarithm")[abs(int(model.link.shape))],
        parts=assembly.weights,
        trees=len(model.blend.trees),
        effects=found,
        actual=tested.truth[shown].tolist(),
        predicted=outputs[params.method]["score"][shown].tolist(),
    )
    return Result(report, model)


def _learn(problem: Problem, progress: Progress) -> tuple[Threat, Assembly, list[Effect]]:
    model, assembly = fit(problem, stage(progress, 0.0, 0.9))
    progress(0.9, "Measuring each attribute's effect")
    return model, assembly, effects(model, problem)


def _summary(
    params: TrainParams, errors: dict[str, ScoreError], found: list[Effect], plans: int | None
) -> str:
    error = errors[params.method]
    # Folds hold out scenarios, and every one of them was run under every plan.
    tested = f"new scenarios under the same {plans} plans" if plans else "rows it had not seen"
    summary = (
        f"On {tested}, the model missed {params.target!r} by {error.mae:.3g} on "
        f"average (a random forest by {errors[FOREST].mae:.3g}), and its {params.coverage:.0%} "
        f"intervals held {error.coverage:.0%} of them."
    )
    leaders = [effect.name for effect in found[:3] if effect.importance >= 0.1]
    useful = leaders and (error.r2 or 0) > 0.05
    return f"{summary} It depends most on {listed(leaders)}." if useful else summary


def _warnings(problem: Problem, error: ScoreError) -> list[str]:
    warnings, target = [], problem.params.target
    if error.r2 is None:
        warnings.append(f"The target {target!r} never varies, so every row gets the same score.")
    elif error.r2 <= 0.05:
        warnings.append(f"The inputs predict {target!r} little or no better than its mean does.")
    if (count := scenarios(problem.groups)) < _FEW_ROWS:
        warnings.append(f"With only {count} independent rows, errors and intervals are rough.")
    strays = problem.target[without_strays(problem.target) != problem.target]
    if len(strays):
        treatment = (
            "; the model takes the nearest other value instead"
            if problem.params.method == "default"
            else ""
        )
        warnings.append(
            f"Check {listed(strays.tolist())} in {target!r}, far from all other rows{treatment}."
        )
    copies = [
        feature.name
        for feature, column in zip(problem.features, problem.matrix.T, strict=True)
        if not feature.words and _copies(column, problem.target)
    ]
    if copies:
        warnings.append(
            f"The target is all but a copy of {listed(sorted(copies))}; ignore any column that is "
            "not known before the target is."
        )
    return warnings


def _copies(column: FloatArray, target: FloatArray) -> bool:
    known = ~np.isnan(column)
    if known.sum() < _FEW_ROWS or not (column[known].std() and target[known].std()):
        return False
    return bool(abs(np.corrcoef(column[known], target[known])[0, 1]) > _COPY)
