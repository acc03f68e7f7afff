"""The parameters and report of factor screening."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hotwash.errors import listed
from hotwash.schemas.analysis import ColumnNames, Device, ModelParams, Needs, Report, option
from hotwash.schemas.base import Schema

FEWEST_RUNS = 8


class ScreenParams(ModelParams):
    targets: ColumnNames = Field(min_length=1, max_length=50, json_schema_extra=option("target"))
    """The results to explain: numbers, or yes/no."""
    groups: dict[str, ColumnNames] = Field(default_factory=dict, json_schema_extra=option("group"))
    """For a target, the factors that experts expect to drive it. They are tried first."""
    pinned: ColumnNames = Field(default_factory=list, json_schema_extra=option("pin"))
    """Factors to select whatever the runs say."""
    top_k: int | None = Field(None, ge=1, le=5000)
    """Select this many factors from the top of the ranking, and the pinned ones besides."""
    folds: int = Field(5, ge=2, le=10)
    """Cross-validation folds. The selection is repeated inside each."""
    device: Device = "auto"
    """Where the networks train. auto takes a CUDA GPU if there is one."""
    epochs: int | None = Field(None, ge=1, le=2000)
    """For the paper's method: passes over the runs. By default 500, or fewer on a large table."""
    residual_rounds: int = Field(1, ge=0, le=5)
    """For the paper's method: how many further networks each fit the error that is left."""

    @model_validator(mode="after")
    def _check_targets(self) -> Self:
        self.targets = list(dict.fromkeys(self.targets))
        for target, factors in self.groups.items():
            if target not in self.targets:
                raise ValueError(
                    f"The group {target!r} must be named after a target: {listed(self.targets)}"
                )
            if not factors:
                raise ValueError(f"The group for {target!r} is empty; name its factors")
        return self

    def needs(self) -> Needs:
        grouped = [name for factors in self.groups.values() for name in factors]
        return Needs(
            inputs="factors",
            targets=self.targets,
            target_type="number or yes/no",
            per_run=True,
            keep_blank_targets=True,
            named_inputs=[*self.pinned, *grouped],
            min_rows=FEWEST_RUNS,
        )


class Errors(Schema):
    """Errors on runs that neither the selection nor the surrogate saw."""

    mae: float
    mape: float | None
    """In per cent, over the runs whose value is not zero."""
    rrmse: float
    """The error over that of guessing the training runs' mean: 0 is perfect, 1 is no better."""


class Ablation(Schema):
    """What the surrogate loses when the selected factors are held at their means."""

    rrmse: float
    p_value: float
    """Wilcoxon's signed-rank test that the scenarios' errors grew."""
    significant: bool


class Curve(Schema):
    x: list[float] | list[str]
    y: list[float]


class Interaction(Schema):
    factor: str
    share: float
    """The share of the target's variance that the two explain only together."""


class Effect(Schema):
    """What a selected factor does to one target."""

    share: float
    """The share of the target's variance that involves this factor, interactions included."""
    curve: Curve
    """The mean prediction as the factor moves and the others vary as in the runs."""
    interaction: Interaction | None = None
    """Its strongest interaction, if it has one and the design can show it."""


class Ranked(Schema):
    name: str
    importance: float
    """From 0 to 1, whatever the targets' scales."""
    selected: bool
    stability: float | None
    """The share of folds that selected it, of those in which it varied."""


class TargetFactor(Ranked):
    p_value: float | None = None
    """From scenarios that differ in this factor alone, corrected for the number of tests."""
    effect: Effect | None = None


class Factor(Ranked):
    pinned: bool = False
    targets: list[str] = Field(default_factory=list)
    """The targets that it was selected for."""
    moves_with: list[str] = Field(default_factory=list)
    """Factors from which these runs can't tell it apart."""
    effect: Effect | None = None
    """Its effect on the target that it moves most."""
    effect_on: str | None = None


class TargetReport(Schema):
    name: str
    kind: Literal["number", "yes/no", "blank"]
    """`blank` is the question of whether an often blank target has a value, or a run failed."""
    word: str | None = None
    """For a yes/no target, the word that counts as 1."""
    rows: int
    error: Errors
    ablation: Ablation
    factors: list[TargetFactor]
    """Best first."""
    surrogate: dict[str, float]
    """The weight of each kind of model in its surrogate."""
    training: dict[str, Curve]
    """Each network's mean squared error on the standardised target, by epoch."""
    actual: list[float]
    """A sample of the runs' values, for a plot against `predicted`."""
    predicted: list[float]


class ScreenReport(Report):
    factors: list[Factor]
    """Best first."""
    error: Errors
    """The mean over the targets."""
    ablation: Ablation
    targets: list[TargetReport]
    folds: int
    never_varied: list[str] = Field(default_factory=list)
    moved_together: list[list[str]] = Field(default_factory=list)
    one_at_a_time: bool = False
    """Whether the design changes one factor at a time from a baseline."""

    @property
    def selected(self) -> list[str]:
        return [factor.name for factor in self.factors if factor.selected]
