"""Threat scoring: what training takes, and what it reports."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from hotwash.schemas.analysis import LearnParams, Needs, Report, option
from hotwash.schemas.base import Schema
from hotwash.schemas.evaluation import ScoreError

_SIGNS = {"1": "increasing", "+1": "increasing", "-1": "decreasing"}

Direction = Annotated[
    Literal["increasing", "decreasing"], BeforeValidator(lambda way: _SIGNS.get(str(way), way))
]
"""XGBoost's 1 and -1 mean the same."""


class TrainParams(LearnParams):
    target: str
    """The column that holds each row's rated threat, or any other number to predict."""
    weights: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(
        default_factory=dict, json_schema_extra=option("weight")
    )
    """An attribute's prior weight, such as speed=2. The others have 1, and 0 takes away all say."""
    monotone: dict[str, Direction] = Field(default_factory=dict)
    """The only way the score may go as an attribute grows, such as distance=decreasing."""
    profile: Literal["auto", "air-track", "none"] = "auto"
    """Whether the table holds the paper's six air-track attributes. auto recognises them."""
    coverage: float = Field(0.9, ge=0.5, le=0.99)
    """The share of true values that the intervals should hold."""

    def needs(self) -> Needs:
        named = [*self.weights, *self.monotone]
        return Needs(
            targets=[self.target], learn_from=self.learn_from, named_inputs=named, min_rows=5
        )


class Contender(ScoreError):
    name: str


class Effect(Schema):
    """What one attribute does to the score."""

    name: str
    unit: str | None = None
    importance: float
    """Its share of the sizes of all contributions."""
    values: list[float] | list[str] = Field(default_factory=list)
    scores: list[float] = Field(default_factory=list)
    """The mean score with the attribute set to each of `values`. Minor attributes have none."""


class TrainReport(Report):
    target: str
    profile: str | None
    coverage: float
    """What the intervals aim for. `error.coverage` is what they reached."""
    error: ScoreError
    """By cross-validation."""
    comparison: list[Contender]
    """Both methods and a random forest, on the same folds."""
    transform: Literal["none", "square root", "logarithm"]
    parts: dict[str, float]
    """Each part's weight in the model."""
    trees: int
    effects: list[Effect]
    """The most important first."""
    actual: list[float]
    predicted: list[float]
    """For a sample of rows, each from a model that had not seen it."""
