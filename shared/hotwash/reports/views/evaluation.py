"""A saved model's error on new rows."""

from collections.abc import Mapping

from hotwash.errors import counted
from hotwash.reports.blocks import Block, Grid
from hotwash.schemas.evaluation import LabelEvaluation, ScoreError, ScoreEvaluation


def headline(evaluation: ScoreEvaluation | LabelEvaluation) -> str:
    if isinstance(evaluation, LabelEvaluation):
        result = f"gave the right {evaluation.target!r} for {evaluation.accuracy:.1%}"
    else:
        result = f"missed {evaluation.target!r} by {evaluation.mae:.3g} on average"
    skipped = evaluation.rows_without_target
    return f"Of {counted(evaluation.rows, 'row')}, the model {result}." + (
        f" Another {skipped:,} had no answer to compare with." if skipped else ""
    )


def view(evaluation: ScoreEvaluation | LabelEvaluation) -> list[Block]:
    if isinstance(evaluation, LabelEvaluation):
        rows = [(c.label, c.rows, c.recall, c.precision) for c in evaluation.classes]
        return [Grid("By class", ["Class", "Rows", "Recall", "Precision"], rows, None)]
    errors = {each.target: each for each in (evaluation, *evaluation.other_targets)}
    return [error_grid("Error", "Target", errors)]


def error_grid(title: str, heading: str, errors: Mapping[str, ScoreError]) -> Grid:
    columns = [heading, "MAE", "RMSE", "R²", "Interval coverage", "Mean width"]
    shown = len(columns) if any(e.coverage is not None for e in errors.values()) else 4
    rows = [
        (name, e.mae, e.rmse, e.r2, e.coverage, e.mean_width)[:shown] for name, e in errors.items()
    ]
    return Grid(title, columns[:shown], rows)
