"""Any model applied to a table, and its error on rows whose answers are known."""

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.learning.evaluation import score_error
from hotwash.learning.model import Model
from hotwash.schemas.arrays import Array, FloatArray, IntArray
from hotwash.schemas.evaluation import ClassRecall, LabelEvaluation, ScoreEvaluation
from hotwash.schemas.features import LARGEST, MISSING, UNSEEN, fold_word
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.infinity import refusing_infinity
from hotwash.tables.matrix import to_matrix, wrong_number
from hotwash.tables.outputs import beside
from hotwash.tables.structure.failures import find_codes, without_codes
from hotwash.tables.table import Table
from hotwash.tables.targets import check_target
from hotwash.tables.words import numbered


def reading_for(model: Model, options: ReadOptions | None = None) -> ReadOptions:
    """Options that keep `model`'s categories as words, however a few new rows of them may look.

    They add to the user's own `options`, and refuse an infinite input, which the model would
    otherwise score as an unknown one.
    """
    options = options or ReadOptions()
    types = {
        # Text is kept as it is written, so that a word such as NA is not taken for a blank.
        feature.name: "text" if MISSING & set(feature.codes()) else "category"
        for feature in model.features
        if not set(feature.codes()) <= {"true", "false"}
    }
    options = options.model_copy(update={"types": types | options.types})
    return refusing_infinity(options, [feature.name for feature in model.features])


def model_matrix(model: Model, frame: pl.DataFrame) -> FloatArray:
    """`model`'s matrix for `frame`. A value that the model can't take is refused by name."""
    matrix = to_matrix(frame, model.features)
    for index, feature in enumerate(model.features):
        if feature.type == "number":
            for row in np.flatnonzero(np.abs(matrix[:, index]) > LARGEST)[:1]:
                raise wrong_number(frame[feature.name], int(row))
        elif not model.takes_unseen_words:
            for row in np.flatnonzero(matrix[:, index] == UNSEEN)[:1]:
                raise InvalidInput(
                    f"Column {feature.name!r} has the unknown word "
                    f"{frame[int(row), feature.name]!r} in row {row}; leave it blank or use one "
                    f"of {listed(feature.words)}."
                )
    return matrix


def with_predictions(model: Model, frame: pl.DataFrame) -> pl.DataFrame:
    """The columns of `frame`, then `prediction`, then `model`'s other outputs."""
    outputs = model.outputs(model_matrix(model, frame))
    names = ["prediction", *list(outputs)[1:]]
    return beside(frame, pl.DataFrame(list(map(_column, names, outputs.values()))))


def outside_training(model: Model, frame: pl.DataFrame) -> dict[str, int]:
    """How many values in each column of `frame` lie outside `model`'s training range, if any."""
    ranged = [feature for feature in model.features if feature.min is not None]
    counts = {
        feature.name: int(((values < feature.min) | (values > feature.max)).sum())
        for feature, values in zip(ranged, to_matrix(frame, ranged).T, strict=True)
    }
    return {name: count for name, count in counts.items() if count}


def evaluate(
    model: Model, table: Table, target: str | None = None
) -> ScoreEvaluation | LabelEvaluation:
    """Compare `model`'s answers on `table` with the column that it learned, or with `target`."""
    outputs = model.outputs(model_matrix(model, table.frame))
    if "label" in outputs:
        return _evaluate_labels(table, target or model.targets[0], outputs["label"])
    if target is not None and (len(model.targets) == 1 or target not in model.targets):
        return _evaluate_scores(model, table, target, outputs)
    wanted = [name for name in model.targets if name in table.frame.columns] or model.targets
    first, *others = (
        _evaluate_scores(
            model,
            table,
            name,
            outputs | {"score": outputs.get(f"prediction_{name}", outputs["score"])},
        )
        for name in ([target] if target else wanted)
    )
    return first.model_copy(update={"other_targets": others})


def rated_rows(table: Table, target: str) -> pl.DataFrame:
    """The rows of `table` whose `target` is known, leaving out runs that failed."""
    return table.frame.filter(_measured(table, target).is_not_null())


def _measured(table: Table, target: str) -> pl.Series:
    """The target, blank where a run failed."""
    frame = table.column(target).to_frame()
    return without_codes(frame, find_codes(frame, [target]))[target]


def _column(name: str, values: Array) -> pl.Series:
    if values.dtype.kind == "O":
        return pl.Series(name, [str(value) for value in values], pl.String)
    return pl.Series(name, values, nan_to_null=True)


def _evaluate_scores(
    model: Model, table: Table, target: str, outputs: dict[str, Array]
) -> ScoreEvaluation:
    # A surrogate's score for a yes/no target is the chance of one of its words.
    word = getattr(model, "positive_categories", {}).get(target)
    check_target(table, target, "number" if word is None else "number or yes/no")
    column = _measured(table, target)
    rated = column.is_not_null().to_numpy()
    truth = column.drop_nulls()
    if word is not None:
        values, places = numbered(truth)
        truth = pl.Series([fold_word(value) == fold_word(word) for value in values]).gather(places)
    answers = {name: values[rated] for name, values in outputs.items()}
    error = score_error(truth.cast(pl.Float64).to_numpy(), answers)
    return ScoreEvaluation(
        target=target,
        rows=len(truth),
        rows_without_target=column.null_count(),
        **error.model_dump(),
    )


def _evaluate_labels(table: Table, target: str, labels: Array) -> LabelEvaluation:
    check_target(table, target, "class")
    column = table.column(target)
    known = column.drop_nulls()
    answers = _column(target, labels).filter(column.is_not_null())
    class_count, (truth, given) = _class_codes(known, answers)
    rows = np.bincount(truth, minlength=class_count)
    predicted = np.bincount(given, minlength=class_count)
    correct = np.bincount(truth[truth == given], minlength=class_count)
    classes = [
        ClassRecall(
            label=known[int(first)],
            rows=rows[code],
            recall=correct[code] / rows[code],
            precision=correct[code] / predicted[code] if predicted[code] else None,
        )
        for code, first in zip(*np.unique(truth, return_index=True), strict=True)
    ]
    return LabelEvaluation(
        target=target,
        rows=len(truth),
        rows_without_target=column.null_count(),
        accuracy=(given == truth).mean(),
        classes=classes,
    )


def _class_codes(*columns: pl.Series) -> tuple[int, list[IntArray]]:
    """How many classes the columns hold together, whatever their spelling, and each row's."""
    found = [numbered(column) for column in columns]
    folded = [[fold_word(value) for value in values] for values, _ in found]
    words = np.unique(np.concatenate(folded))
    pairs = zip(folded, found, strict=True)
    return len(words), [words.searchsorted(own)[places] for own, (_, places) in pairs]
