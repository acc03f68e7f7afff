"""The `classify` analysis: a rule base, and how well it does on rows that it has not seen."""

import numpy as np

from hotwash.errors import InvalidInput, counted, listed
from hotwash.methods.analysis import Progress, Result, stage
from hotwash.methods.boosting import new_booster, to_dmatrix
from hotwash.methods.folds import assign_folds
from hotwash.methods.rulebase.examples import Examples
from hotwash.methods.rulebase.learning import examples_of, fit
from hotwash.models.rulebase import RuleBase
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.rulebase import ClassifyParams, ClassifyReport, ClassResult
from hotwash.tables.selection import Selection

_ENOUGH_HELD_OUT = 20_000
_MOST_BOOSTED_ROWS = 100_000
_BOOSTING_ROUNDS = 60


def classify(
    selection: Selection, params: ClassifyParams, progress: Progress
) -> Result[ClassifyReport]:
    examples = examples_of(selection, params)
    if len(examples.classes) < 2:
        raise InvalidInput(
            f"The target {params.target!r} is {examples.classes[0]!r} in every row; choose a "
            "column with at least two classes."
        )
    base, first_layer = fit(examples, params, stage(progress, 0, 0.2))
    truth, given, boosted = cross_validate(examples, params, stage(progress, 0.2, 1))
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


def cross_validate(examples: Examples, params: ClassifyParams, progress: Progress) -> IntArray:
    """Three rows: the held-out rows' true classes, the rules' answers and XGBoost's."""
    folds = assign_folds(len(examples), params.folds, params.seed, examples.groups, examples.truth)
    sizes = np.bincount(folds)
    needed = min(len(sizes), int(np.searchsorted(sizes.cumsum(), _ENOUGH_HELD_OUT)) + 1)
    answers = []
    for fold in range(needed):
        training, held = (examples.take(np.flatnonzero(m)) for m in (folds != fold, folds == fold))
        part = stage(progress, fold / needed, (fold + 1) / needed)
        base, _ = fit(training, params, stage(part, 0, 0.5))
        given = base.rule_classes[base.fired(held.matrix)]
        boosted = _boosted(training, held, params.seed, stage(part, 0.5, 1))
        answers.append([held.truth, given, boosted])
    return np.hstack(answers)


def _boosted(training: Examples, held: Examples, seed: int, progress: Progress) -> IntArray:
    training = training.sample(_MOST_BOOSTED_ROWS, seed)
    order, count = training.by_name, len(training.classes)
    features = [training.features[column] for column in order]
    data = to_dmatrix(training.matrix[:, order], features, training.truth, weight=training.weights)
    objective = {"objective": "multi:softmax", "num_class": count}
    booster = new_booster(data, objective if count > 2 else {"objective": "binary:logistic"})
    for index in range(_BOOSTING_ROUNDS):
        progress(index / _BOOSTING_ROUNDS, "fitting a boosted model to compare")
        booster.update(data, index)
    return booster.predict(to_dmatrix(held.matrix[:, order], features)).round().astype(np.int64)


def _class_results(examples: Examples, base: RuleBase, confusion: IntArray) -> list[ClassResult]:
    def share(hits: int, rows: int) -> float | None:
        return hits / rows if rows else None

    return [
        ClassResult(
            label=examples.classes[index],
            rows=rows,
            rules=np.count_nonzero(base.rule_classes == index),
            recall=share(confusion[index, index], confusion[index].sum()),
            precision=share(confusion[index, index], confusion[:, index].sum()),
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
