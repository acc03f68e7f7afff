"""The `classify` analysis: a rule base, and how well it does on rows that it has not seen."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.learning import Fitted, examples_of, fit
from hotwash.analyses.rulebase.model import RuleBase
from hotwash.analyses.rulebase.yardstick import boosted_classes
from hotwash.analyses.running import Result
from hotwash.errors import InvalidInput, counted, listed
from hotwash.learning.folds import assign_folds
from hotwash.learning.threads import on_cores
from hotwash.progress import Progress
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.rulebase import ClassifyParams, ClassifyReport, ClassResult
from hotwash.tables.selection import Selection

_ENOUGH_HELD_OUT = 20_000


def classify(
    selection: Selection, params: ClassifyParams, progress: Progress
) -> Result[ClassifyReport]:
    examples = examples_of(selection, params)
    if len(examples.classes) < 2:
        raise InvalidInput(
            f"The target {params.target!r} is {examples.classes[0]!r} in every row; choose a "
            "column with at least two classes."
        )
    (base, first_layer), (truth, given, boosted) = _fit_and_cross_validate(
        examples, params, progress
    )
    count = len(examples.classes)
    confusion = np.bincount(truth * count + given, minlength=count**2).reshape(count, count)
    accuracy, boosted_accuracy = float((given == truth).mean()), float((boosted == truth).mean())
    majority = float(np.bincount(truth).max() / len(truth))
    conditions = sum(len(rule.conditions) for rule in base.rules)
    classes = _class_results(examples, base, confusion)
    report = ClassifyReport(
        summary=(
            f"{counted(len(base.rules), 'rule')} with {counted(conditions, 'condition')} "
            f"give{'s' * (len(base.rules) == 1)} {params.target} with "
            f"{accuracy:.1%} cross-validated accuracy. Always giving the commonest class scores "
            f"{majority:.1%}, and a boosted model {boosted_accuracy:.1%}."
        ),
        method=params.method,
        scope=selection.scope,
        warnings=_warnings(classes, accuracy, majority, boosted_accuracy),
        target=params.target,
        rules=base.rules,
        conditions=conditions,
        units=base.units,
        accuracy=accuracy,
        held_out_rows=len(truth),
        majority_accuracy=majority,
        boosted_accuracy=boosted_accuracy,
        boosting_gain=boosted_accuracy - accuracy,
        classes=classes,
        confusion=confusion.tolist(),
        first_layer=first_layer,
    )
    return Result(report, model=base)


def _fit_and_cross_validate(
    examples: Examples, params: ClassifyParams, progress: Progress
) -> tuple[Fitted, IntArray]:
    """The fit on all rows, and the held-out rows' classes: true, by rules, and by boosting."""
    folds = assign_folds(len(examples), params.folds, params.seed, examples.groups, examples.truth)
    sizes = np.bincount(folds)
    needed = range(min(len(sizes), int(np.searchsorted(sizes.cumsum(), _ENOUGH_HELD_OUT)) + 1))

    def answers(learner: Callable[[Examples, Examples], IntArray], fold: int) -> IntArray:
        return learner(*(examples.take(np.flatnonzero(m)) for m in (folds != fold, folds == fold)))

    def by_rules(training: Examples, held: Examples) -> IntArray:
        base = fit(training, params).base
        return base.rule_classes[base.fired(held.matrix)]

    learners = by_rules, partial(boosted_classes, seed=params.seed)
    tasks: list[Callable[[], Any]] = [partial(fit, examples, params)]
    tasks += [partial(answers, learner, fold) for learner in learners for fold in needed]
    fitted, *given = on_cores(operator.call, tasks, progress, "Learning and checking rules")
    truth = [examples.truth[folds == fold] for fold in needed]
    return fitted, np.concatenate(truth + given).reshape(3, -1)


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
    if boosted - accuracy > 0.05:
        warnings.append(
            f"A boosted model is {100 * (boosted - accuracy):.1f} points more accurate, so short "
            "rules miss part of the pattern."
        )
    return warnings
