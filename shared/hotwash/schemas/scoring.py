"""What a client sends the scorer, and what it gets back."""

from typing import Any

from pydantic import ConfigDict, Field

from hotwash.schemas.base import Label, Schema
from hotwash.schemas.features import Feature

MOST_TRACKS = 10_000
MOST_REQUEST_BYTES = 32 * 2**20
MOST_VALUES = 5_000_000
"""Rows times the model's fields."""
MOST_EXPLAINED_VALUES = 250_000


class ScoreRequest(Schema):
    model_config = ConfigDict(extra="ignore")

    rows: list[dict[str, Any]] = Field(min_length=1, max_length=MOST_TRACKS)
    """One object for each track: every field of the model, and an `id` if you want it back."""


class RowResult(Schema):
    """A threat model gives `score`, and a rule base or a labeling model gives `label`."""

    model_config = ConfigDict(extra="allow")

    id: Label | None = None
    score: float | None = None
    low: float | None = None
    """With `high`, an interval around the score."""
    high: float | None = None
    rank: int | None = None
    """1 is the request's highest score. Of equal scores, the earlier row comes first."""
    label: Label | None = None
    rule: int | None = None
    """The number of the rule that decided."""
    confidence: float | None = None
    base: float | None = None
    """With `explain`: the score is this plus the contributions."""
    contributions: dict[str, float | None] | None = None
    reason: str | None = None
    """With `explain`: the rule that decided, in words."""
    warnings: list[str] = Field(default_factory=list)
    """Reasons to trust this answer less."""
    error: str | None = None
    """Why this row has no answer."""


class Scores(Schema):
    model: str
    version: int
    results: list[RowResult]
    """In the order of the rows."""


class ServedModel(Schema):
    """What a version takes and gives."""

    name: str
    version: int
    kind: str
    targets: list[str]
    fields: list[Feature]
    outputs: list[str]
    labels: list[Label]
    """The values that `label` can have, for a model that gives one."""
