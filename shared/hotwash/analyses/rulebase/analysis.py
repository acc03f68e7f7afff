"""The `classify` analysis: a rule base, and how well it does on rows that it has not seen."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix

from hotwash.analyses.rulebase.baseline import boosted_classes
from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.fitting import Fitted, examples_of, fit
from hotwash.analyses.rulebase.model import RuleBase
from hotwash.analyses.running import Result
from hotwash.errors import InvalidInput, counted, listed
from hotwash.learning.folds import assign_folds
from hotwash.learning.threads import on_cores
from hotwash.progress import Progress
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.rulebase import ClassifyParams, ClassifyReport, ClassResult
from hotwash.tables.selection import Selection

_ENOUGH_HELD_OUT = 20_000
"""Further folds are skipped, since the accuracy then has a standard error under 0.4 points."""
_NOTABLE_BOOSTING_GAIN = 0.05
"""A smaller gain is often within the noise of cross-validating a few hundred rows."""


class _HeldOut(NamedTuple):
    """The classes of the held-out rows of all folds."""

    truth: IntArray
    by_rules: IntArray
    by_boosting: IntArray


def classify(
    selection: Selection, params: ClassifyParams, progress: Progress
) -> Result[ClassifyReport]:
    """Learn a rule base from all rows, and cross-validate the method that learned it.

    Args:
        selection: The rows and columns to read.
        params: The target, the method and its options.
        progress: Told how far the work has come.
    """
    examples = examples_of(selection, params)
    if len(examples.classes) < 2:
        raise InvalidInput(
            f"The target {params.target!r} is {examples.classes[0]!r} in every row; choose a "
            "column with at least two classes."
        )
    fitted, held_out = _fit_and_cross_validate(examples, params, progress)
    base = fitted.base
    truth = held_out.truth
    confusion = confusion_matrix(truth, held_out.by_rules, labels=range(len(examples.classes)))
    accuracy = float((held_out.by_rules == truth).mean())
    boosted_accuracy = float((held_out.by_boosting == truth).mean())
    majority_accuracy = float(np.bincount(truth).max() / len(truth))
    conditions = sum(len(rule.conditions) for rule in base.rules)
    classes = _class_results(examples, base, confusion)
    report = ClassifyReport(
        summary=(
            f"{counted(len(base.rules), 'rule')} with {counted(conditions, 'condition')} "
            f"give{'s' * (len(base.rules) == 1)} {params.target} with "
            f"{accuracy:.1%} cross-validated accuracy. Always giving the commonest class scores "
            f"{majority_accuracy:.1%}, and a boosted model {boosted_accuracy:.1%}."
        ),
        method=params.method,
        scope=selection.scope,
        warnings=_warnings(classes, accuracy, majority_accuracy, boosted_accuracy),
        target=params.target,
        rules=base.rules,
        conditions=conditions,
        units=base.units,
        accuracy=accuracy,
        held_out_rows=len(truth),
        majority_accuracy=majority_accuracy,
        boosted_accuracy=boosted_accuracy,
        boosting_gain=boosted_accuracy - accuracy,
        classes=classes,
        confusion=confusion.tolist(),
        first_layer=fitted.first_layer,
    )
    return Result(report, model=base)


def _fit_and_cross_validate(
    examples: Examples, params: ClassifyParams, progress: Progress
) -> tuple[Fitted, _HeldOut]:
    """The fit on all rows and each fold's two fits are separate tasks, which share the cores."""
    fold_of = assign_folds(
        len(examples), params.folds, params.seed, examples.groups, examples.truth
    )
    sizes = np.bincount(fold_of)
    enough_folds = int(np.searchsorted(sizes.cumsum(), _ENOUGH_HELD_OUT)) + 1
    folds = range(min(len(sizes), enough_folds))

    def predict_fold(learner: Callable[[Examples, Examples], IntArray], fold: int) -> IntArray:
        training = examples.take(np.flatnonzero(fold_of != fold))
        held_out = examples.take(np.flatnonzero(fold_of == fold))
        return learner(training, held_out)

    def by_rules(training: Examples, held_out: Examples) -> IntArray:
        base = fit(training, params).base
        return base.rule_classes[base.fired(held_out.matrix)]

    by_boosting = partial(boosted_classes, seed=params.seed)
    tasks: list[Callable[[], Any]] = [partial(fit, examples, params)]
    tasks += [partial(predict_fold, by_rules, fold) for fold in folds]
    tasks += [partial(predict_fold, by_boosting, fold) for fold in folds]
    fitted, *predictions = on_cores(operator.call, tasks, progress, "Learning and checking rules")
    return fitted, _HeldOut(
        truth=np.concatenate([examples.truth[fold_of == fold] for fold in folds]),
        by_rules=np.concatenate(predictions[: len(folds)]),
        by_boosting=np.concatenate(predictions[len(folds) :]),
    )


def _class_results(examples: Examples, base: RuleBase, confusion: IntArray) -> list[ClassResult]:
    def share(hits: int, rows: int) -> float | None:
        return hits / rows if rows else None

    return [
        ClassResult(
            label=examples.classes[index],
            rows=rows,
            rules=np.count_nonzero(base.rule_classes == index),
            recall=share(confusion[index, index], int(confusion[index].sum())),
            precision=share(confusion[index, index], int(confusion[:, index].sum())),
        )
        for index, rows in enumerate(examples.counts.tolist())
    ]


def _warnings(
    classes: list[ClassResult], accuracy: float, majority: float, boosted: float
) -> list[str]:
    warnings = []
    if missed := [result.label for result in classes if not result.rules]:
        warnings.append(
            f"No rule gives {listed(missed)}; to get one at some cost in accuracy, raise the "
            "class's weight."
        )
    if accuracy <= majority:
        warnings.append("The rules are right no more often than always giving the commonest class.")
    if boosted - accuracy > _NOTABLE_BOOSTING_GAIN:
        warnings.append(
            f"A boosted model is {100 * (boosted - accuracy):.1f} points more accurate, so short "
            "rules miss part of the pattern."
        )
    return warnings
