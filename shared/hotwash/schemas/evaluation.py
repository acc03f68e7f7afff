"""A model's error on rows whose answers are known."""

from pydantic import Field

from hotwash.schemas.base import Label, Schema


class ScoreError(Schema):
    """How far scores are from the true values."""

    mae: float
    rmse: float
    r2: float | None
    """None when the true values never vary."""
    coverage: float | None = None
    """The share of true values that lie within their intervals."""
    mean_width: float | None = None


class ClassRecall(Schema):
    label: Label
    rows: int
    recall: float
    precision: float | None
    """None when the model never gave this label."""


class Evaluation(Schema):
    target: str
    rows: int
    rows_without_target: int


class ScoreEvaluation(ScoreError, Evaluation):
    other_targets: list["ScoreEvaluation"] = Field(default_factory=list)


class LabelEvaluation(Evaluation):
    accuracy: float
    classes: list[ClassRecall]
