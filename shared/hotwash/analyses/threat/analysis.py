"""The `train` analysis: a threat model, and a report on how far to trust it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hotwash.analyses.running import Result
from hotwash.analyses.threat.comparison import FOREST, compare
from hotwash.analyses.threat.default.outliers import winsorise
from hotwash.analyses.threat.effects import effects
from hotwash.analyses.threat.fitting.folds import count_scenarios, sample
from hotwash.analyses.threat.fitting.stacking import Stack
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.methods import fit
from hotwash.analyses.threat.model import Threat
from hotwash.errors import listed
from hotwash.learning.evaluation import score_error
from hotwash.learning.threads import together
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.evaluation import ScoreError
from hotwash.schemas.threat import Contender, Effect, TrainParams, TrainReport
from hotwash.tables.selection import Selection

# What was done to the target, by the shape of the link that undoes it. Only imports are logistic.
_TRANSFORMS = ("none", "square root", "logarithm")
# More points add to a report's size, and only blot its scatter plot.
_MAX_POINTS = 500
# With fewer rows, a 90% interval rests on its one or two largest errors.
_FEW_ROWS = 20
# An input that is correlated with the target more closely than this has probably leaked from it.
_LEAK_CORRELATION = 0.999
# A model that explains no more than this share of the variance is of no practical use.
_USELESS_R2 = 0.05
# The summary is short, so it names only so many attributes, each with this much importance.
_MAX_NAMED = 3
_MIN_NAMED_IMPORTANCE = 0.1


def train(selection: Selection, params: TrainParams, progress: Progress) -> Result[TrainReport]:
    """Fit a threat model, and compare it with the other method and a random forest.

    Args:
        selection: The rated rows, and which of their columns are inputs.
        params: The target, the method and its options.
        progress: Told of each step. It may raise, to cancel the work.
    """
    data = TrainingSet.of(selection, params)
    tasks: list[Callable[[Progress], Any]] = [partial(_learn, data), partial(compare, data)]
    (model, stack, attribute_effects), comparison = together(tasks, progress)
    outputs = comparison.outputs(stack)
    errors = {name: score_error(comparison.truth, each) for name, each in outputs.items()}
    scope = selection.scope.model_copy(deep=True)
    if comparison.data is not data:
        scope.notes.append(_sample_note(data, comparison.data, stack))
    shown = sample(np.arange(len(comparison.truth)), _MAX_POINTS)
    report = TrainReport(
        summary=_summary(params, errors, attribute_effects, scope.plans),
        method=params.method,
        scope=scope,
        warnings=_warnings(data, errors[params.method]),
        target=params.target,
        profile="air-track" if data.profile else None,
        coverage=params.coverage,
        error=errors[params.method],
        comparison=[Contender(name=name, **error.model_dump()) for name, error in errors.items()],
        transform=_TRANSFORMS[abs(int(model.link.shape))],
        parts=stack.weights,
        trees=len(model.blend.trees),
        effects=attribute_effects,
        actual=comparison.truth[shown].tolist(),
        predicted=outputs[params.method]["score"][shown].tolist(),
    )
    return Result(report, model)


def _learn(data: TrainingSet, progress: Progress) -> tuple[Threat, Stack, list[Effect]]:
    model, stack = fit(data, stage(progress, 0.0, 0.9))
    progress(0.9, "Measuring each attribute's effect")
    return model, stack, effects(model, data)


def _sample_note(data: TrainingSet, subsample: TrainingSet, stack: Stack) -> str:
    error = score_error(data.target[data.folds.tested], stack.held_out())
    training_rows, _ = subsample.folds.splits[0]
    return (
        f"The errors are those of models fitted on a sample of {len(training_rows):,} rows. "
        f"Fitted on the whole table, as the saved model is, it misses by {error.mae:.3g}."
    )


def _summary(
    params: TrainParams, errors: dict[str, ScoreError], ranked: list[Effect], plans: int | None
) -> str:
    error = errors[params.method]
    # In a crossed design the folds hold out scenarios, and never a plan.
    tested = f"new scenarios under the same {plans} plans" if plans else "rows it had not seen"
    summary = (
        f"On {tested}, the model missed {params.target!r} by {error.mae:.3g} on "
        f"average (a random forest by {errors[FOREST].mae:.3g}), and its {params.coverage:.0%} "
        f"intervals held {error.coverage:.0%} of them."
    )
    named = [each.name for each in ranked[:_MAX_NAMED] if each.importance >= _MIN_NAMED_IMPORTANCE]
    if named and (error.r2 or 0) > _USELESS_R2:
        return f"{summary} It depends most on {listed(named)}."
    return summary


def _warnings(data: TrainingSet, error: ScoreError) -> list[str]:
    warnings = []
    target = data.params.target
    if error.r2 is None:
        warnings.append(f"The target {target!r} never varies, so every row gets the same score.")
    elif error.r2 <= _USELESS_R2:
        warnings.append(f"The inputs predict {target!r} little or no better than its mean does.")
    if (count := count_scenarios(data.groups)) < _FEW_ROWS:
        warnings.append(f"With only {count} independent rows, errors and intervals are rough.")
    outliers = data.target[winsorise(data.target) != data.target]
    if len(outliers):
        treatment = (
            "; the model takes the nearest other value instead"
            if data.params.method == "default"
            else ""
        )
        warnings.append(
            f"Check {listed(outliers.tolist())} in {target!r}, far from all other rows{treatment}."
        )
    leaks = [
        feature.name
        for feature, column in zip(data.features, data.matrix.T, strict=True)
        if not feature.words and _leaks(column, data.target)
    ]
    if leaks:
        warnings.append(
            f"The target is all but a copy of {listed(sorted(leaks))}; ignore any column that is "
            "not known before the target is."
        )
    return warnings


def _leaks(column: FloatArray, target: FloatArray) -> bool:
    known = ~np.isnan(column)
    if known.sum() < _FEW_ROWS or not (column[known].std() and target[known].std()):
        return False
    return bool(abs(np.corrcoef(column[known], target[known])[0, 1]) > _LEAK_CORRELATION)
