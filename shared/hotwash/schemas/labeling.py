"""Labeling's parameters, its report and its audits."""

import math
from typing import Literal

from pydantic import Field

from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import (
    AnalysisParams,
    ColumnNames,
    Device,
    ModelParams,
    Needs,
    Report,
    option,
)
from hotwash.schemas.base import Label, Name, Schema

LabelMethod = Literal["default", "paper", "al", "altt"]
VERDICTS = ("satisfied", "unsatisfied")
LABEL_COLUMNS = ["row", "label", "confidence", "source"]
"""What labeling says of each run. A result's table ends in these."""


class PoolParams(AnalysisParams):
    """Which runs and columns a labeler reads, and how it learns from them."""

    method: LabelMethod = "default"  # type: ignore[assignment]
    """The best method we know, the published one (PCALTT), or its baselines al and altt."""
    tri_training: bool = False
    """Let the default method learn from unlabeled runs too. It seldom helps."""
    learn_from: Literal["auto", "all"] = "auto"
    """auto reads only the results of a designed experiment, and all its settings too. Declared
    outcomes are read alone either way."""

    def needs(self) -> Needs:
        return Needs(inputs="outcomes", learn_from=self.learn_from, per_run=True, keep_codes=True)


class LabelParams(PoolParams, ModelParams):
    target: str | None = None
    """The column that holds the experts' labels, and is blank for the other runs."""
    campaign: Name | None = None
    """In a job, the campaign whose labels take the place of a target column."""
    by: ColumnNames = Field(default_factory=list, max_length=5)
    """Columns to give each label's share by, such as the plan and the strategy."""
    device: Device = "auto"
    """Where to label the remaining runs. Auto takes a GPU when there is one and they are many."""

    def needs(self) -> Needs:
        if self.target is None:
            raise InvalidInput("Name the target column that holds the labels, or a campaign.")
        return Needs(
            inputs="outcomes",
            targets=[self.target],
            target_type="class",
            learn_from=self.learn_from,
            per_run=True,
            keep_blank_targets=True,
            groupings=self.by,
        )


class SessionParams(Schema):
    """How `hotwash label` puts a file's runs to an expert."""

    oracle: str | None = None
    """Replay this column as the expert, to see how labeling would go."""
    classes: list[Label] = Field(default_factory=list, json_schema_extra=option("class"))
    """A label to offer. The default is satisfied and unsatisfied, or those of the target."""
    criteria: str | None = Field(None, max_length=10_000)
    """The judging criteria, shown with every run."""
    budget: int | None = Field(None, ge=0, le=10**9)
    """Stop at this many labels, not counting audits or the target's."""
    accuracy: float | None = Field(None, gt=0, lt=1)
    """Stop once an audit confirms this accuracy, such as 0.9."""
    audit: int | None = Field(None, ge=1, le=10_000)
    """End with an audit of this many random runs. Other audits take as many, or else 100 or as
    many as the target accuracy needs."""


class RunLayout(Schema):
    """How the table that a model learned from held its runs, and how each became one row."""

    ids: list[str]
    steady: list[str]
    """The scenarios, seeds and settings, which tell runs apart where ids do not."""
    step: str | None
    entities: list[str]
    per_run: list[str]


class Band(Schema):
    """Where a sample of all runs lies at some steps: its 5th, 50th and 95th percentiles."""

    steps: list[float]
    low: list[float]
    median: list[float]
    high: list[float]


class Series(Schema):
    """One result of one run over time, as the mean over any entities."""

    name: str
    step: str
    """What `steps` counts."""
    steps: list[float]
    """Of a long run, only its ends and the steps of each stretch's lowest and highest value."""
    values: list[float | None]
    categories: list[str] | None = None
    """For a result in words, those that the values 0, 1, 2 and so on stand for."""
    band: Band | None = None


class Rate(Schema):
    """A share of audited runs, with its exact interval."""

    runs: int
    value: float | None
    """The share among the runs that got an answer, if any did."""
    low: float
    high: float

    @property
    def interval(self) -> str:
        """Rounded outwards, so that the words never claim more than the interval does."""
        low, high = math.floor(1000 * self.low), math.ceil(1000 * self.high)
        return f"{low / 10:g}% to {high / 10:g}%"


class ClassAccuracy(Schema):
    label: Label
    recall: Rate
    """Of the runs that experts gave this label, the share that the model gave it too."""
    precision: Rate
    """Of the runs that the model gave this label, the share that experts gave it too."""


class Approval(Schema):
    """How often one expert agreed with the model."""

    expert: str
    agreement: Rate


class Audit(Schema):
    """A frozen model against experts' blind answers on a random sample."""

    number: int
    """Which audit this is, from 1. Later ones have wider intervals."""
    level: float
    """The confidence of each interval, set so that all audits together hold with 95%."""
    accuracy: Rate
    unsure: int
    classes: list[ClassAccuracy]
    experts: list[Approval]


class Doubt(Schema):
    """An expert's label that the other labels speak against."""

    row: int
    label: Label
    suggested: Label
    probability: float
    """The suggested label's probability, had the model not seen this run."""


class Share(Schema):
    """One label's share of one group of runs."""

    group: dict[str, Label | None]
    """The value of each `by` column. It is empty for the whole table."""
    label: Label
    runs: int
    by_experts: int
    """How many of the group's runs experts labeled."""
    share: float
    low: float
    high: float
    """The 95% interval allows for chance, for replicates and for the model's mistakes."""


class LabelReport(Report):
    classes: list[Label]
    by_experts: int
    by_model: int
    shares: list[Share]
    """For the whole table, and then for each group."""
    confidence: list[int]
    """How many of the model's labels have a confidence in each tenth, from 0 to 1."""
    doubts: list[Doubt]
    audit: Audit | None = None
    oracle_accuracy: float | None = None
    """In a replay of a known column, the share of the model's labels that match it."""
