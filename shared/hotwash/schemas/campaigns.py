"""Labeling campaigns: their rules, experts' answers, and how they stand."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hotwash.schemas.analysis import ColumnNames, option
from hotwash.schemas.base import Label, Name, Schema
from hotwash.schemas.columns import ColumnType, Role
from hotwash.schemas.features import fold_word
from hotwash.schemas.jobs import JobState
from hotwash.schemas.labeling import Audit, PoolParams, Series

COLUMN_PREFIX = "campaign:"
"""An analysis names a campaign's finished labels as the column `campaign:NAME`."""
MOST_LABELS = 100
MOST_AUDITED = 5000

CampaignState = Literal["open", "stopped", "finishing", "finished"]
StopReason = Literal["target", "budget", "empty"]
AnswerKind = Literal["label", "unsure", "ruling", "undo", "again"]
Row = Annotated[int, Field(ge=0, lt=2**31, strict=True)]
_NO_NUL = r"^[^\x00]*$"


class Rules(Schema):
    """What an analyst can change while a campaign runs."""

    criteria: str = Field("", max_length=20_000, pattern=_NO_NUL)
    """How to judge a run. Every expert sees it."""
    target_accuracy: float | None = Field(None, gt=0, lt=1)
    """Stop once an audit shows that the model is at least this accurate."""
    budget: int | None = Field(None, ge=1, le=1_000_000)
    """Stop once experts have been asked about this many runs, audits aside."""
    overlap: float = Field(0.0, ge=0, le=1)
    """The share of runs that also go to a second expert."""
    hold_minutes: float = Field(15.0, gt=0, le=10_080)
    """How long a run stays reserved for an expert who does not answer."""


class NewCampaign(Rules, PoolParams):
    name: Name
    dataset: Name
    labels: list[Label] = Field(
        default_factory=list, max_length=MOST_LABELS, json_schema_extra=option("label")
    )
    """The answers to choose from. By default satisfied and unsatisfied."""
    label_column: str | None = Field(None, max_length=300)
    """A column that already holds labels for some runs. Experts don't see it."""
    replay_column: str | None = Field(None, max_length=300)
    """A column that holds a link to each run's replay."""
    start_from: Name | None = None
    """A stored labeling model whose examples the campaign learns from too."""

    @model_validator(mode="after")
    def _labels_can_be_told_apart(self) -> Self:
        folded = {fold_word(label) for label in self.labels}
        if len(self.labels) == 1 or len(folded) < len(self.labels) or "" in folded:
            raise ValueError("Give two or more labels that differ in more than case or spacing")
        if len({type(label) for label in self.labels}) > 1:
            raise ValueError("Give labels of one type: all words, or all numbers written alike")
        if not all(_is_plain(label) for label in self.labels):
            raise ValueError("A label is up to 100 printable characters, or a number below 2**53")
        return self

    @property
    def kept_out(self) -> list[str]:
        """The columns of labels and of links, which are never inputs."""
        return [name for name in (self.label_column, self.replay_column) if name is not None]

    def pool_params(self) -> dict[str, Any]:
        """The fields of `PoolParams`: what the labeler reads, and how it learns."""
        params = self.model_dump(include=set(PoolParams.model_fields))
        for option_name, value in params.items():
            if isinstance(value, list):
                params[option_name] = [name for name in value if name not in self.kept_out]
        params["ignore"] += self.kept_out
        return params


def _is_plain(label: Label) -> bool:
    if isinstance(label, str):
        return len(label) <= 100 and label.isprintable()
    return abs(label) < 2**53


class NewAnswer(Schema):
    row: Row
    label: Label | None = None
    unsure: bool = False
    """Given in place of a label. The run then goes to one other expert."""
    note: str = Field("", max_length=5000, pattern=_NO_NUL)
    seconds: float | None = Field(None, ge=0, le=604_800)
    """How long it took. By default, the time since the run was handed out."""
    ruling: bool = False
    """An analyst's last word, which outranks experts' answers on this run."""

    @model_validator(mode="after")
    def _label_or_unsure(self) -> Self:
        if (self.label is None) != self.unsure or (self.unsure and self.ruling):
            raise ValueError("Give either a 'label', or 'unsure': true")
        return self


class Answer(Schema):
    """One entry of a campaign's record, which only ever grows."""

    number: int
    """Its place in the record, from 1."""
    row: int
    kind: AnswerKind
    """`undo` takes back the entry `undoes`, and `again` asks for one more expert's answer."""
    label: Label | None = None
    undoes: int | None = None
    note: str = ""
    expert: str
    at: datetime
    seconds: float | None = None


class Undo(Schema):
    answer: int | None = Field(None, ge=1, lt=2**31)
    """The number of the answer to take back. By default, the caller's latest."""


class Ask(Schema):
    besides: list[Row] = Field(default_factory=list, max_length=3)
    """Runs that the caller already shows, so that a page can fetch the one after them."""


class AskAgain(Schema):
    rows: list[Row] = Field(min_length=1, max_length=1000)


class NewAudit(Schema):
    size: int | None = Field(None, ge=1, le=MOST_AUDITED)
    """How many runs to draw. By default 100, or as many as the target accuracy needs."""


class Finish(Schema):
    model: Name | None = None
    """The name under which the model is stored. By default, the campaign's."""
    by: ColumnNames = Field(default_factory=list, max_length=5)
    """Columns to give each label's share by, such as the plan and the strategy."""


class Spread(Schema):
    """One value of a run, against the same column of all runs."""

    name: str
    type: ColumnType
    role: Role | None
    unit: str | None
    share: float | None
    """For a number, the share of runs below it, ties counting half; otherwise the share that
    have the same value, or are blank too."""
    quantiles: list[float] | None = None
    """A number's minimum, 5th, 25th, 50th, 75th and 95th percentiles, and maximum."""


class Run(Schema):
    """A run as an expert sees it."""

    row: int
    """Where a run has several rows, that of its last step so far. Any of them names the run."""
    values: dict[str, Any]
    summary: str | None = None
    """How a run's rows became its `values`, such as "at its last step"."""
    series: list[Series] = Field(default_factory=list)
    """Each result that changes over a run's steps."""
    columns: list[Spread]
    """Outcomes first, then factors, then the others, and ids last."""
    replay: str | None
    """The replay column's value, if it is an http or https address."""


class Progress(Schema):
    state: CampaignState
    stop_reason: StopReason | None
    labeled: int
    """The runs of the pool that have an expert's label."""


class NextRun(Progress):
    """`row` is null when there is nothing to label now, and `message` then says why."""

    row: int | None = None
    values: dict[str, Any] = Field(default_factory=dict)
    summary: str | None = None
    series: list[Series] = Field(default_factory=list)
    columns: list[Spread] = Field(default_factory=list)
    replay: str | None = None
    message: str | None = None


class AnswerReceipt(Answer, Progress):
    """An answer as it was stored, and how the campaign stands after it."""


class Accuracy(Schema):
    """What the latest complete audit found, about the model that it froze."""

    value: float | None
    low: float
    high: float
    labels_since: int
    """Labels added or changed since then, the audit's own included. The model has these too."""
    statement: str
    """The figure in words, with the model and the runs that it is about."""
    audit: Audit


class OpenAudit(Schema):
    """An audit under way. It shows no figure until all of its runs are answered."""

    number: int
    size: int
    answered: int


class Agreement(Schema):
    """How the first two experts compare, on runs that were not singled out for another look."""

    runs: int
    share: float
    kappa: float | None


class ExpertWork(Schema):
    name: str
    answers: int
    unsure: int
    seconds: float
    median_seconds: float | None


class LabelCount(Schema):
    label: Label
    runs: int


class Advice(Schema):
    step: Literal["label", "audit", "review", "finish", "wait", "export"]
    text: str


class CampaignResult(Schema):
    """The campaign's latest `label` job that succeeded."""

    job: str
    summary: str
    model: str | None
    model_version: int | None
    answers_since: int
    """Entries in the record that the job did not read."""
    runs_since: int
    """Runs that have joined the pool, or gained steps, since the job read it."""
    stale: bool
    """Whether runs that it labeled have since been withdrawn or replaced."""


class CampaignSummary(Progress):
    name: str
    dataset: str
    labels: list[Label]
    criteria: str
    created_by: str
    created_at: datetime


class Campaign(CampaignSummary):
    """How a campaign stands. An expert gets their own work only, and nothing from `settings` on."""

    runs: int
    """The size of the pool."""
    budget: int | None
    target_accuracy: float | None
    unsure: int
    """The runs that have no label because experts were unsure."""
    counts: list[LabelCount]
    accuracy: Accuracy | None
    agreement: Agreement | None
    conflicts: int
    experts: list[ExpertWork]
    seconds_spent: float
    seconds_saved: float | None
    """What the unlabeled runs would take experts, at their median pace."""
    advice: Advice
    settings: NewCampaign | None = None
    asked: int | None = None
    """The runs that count against the budget."""
    audit: OpenAudit | None = None
    job: str | None = None
    """The job that finishes the campaign."""
    job_state: JobState | None = None
    result: CampaignResult | None = None
    warnings: list[str] = Field(default_factory=list)


class SecondLook(Schema):
    """A run whose label an analyst should check."""

    row: int
    reason: Literal["conflict", "doubt", "continued", "unsure"]
    """`continued` means that the run has steps after those on which it was judged."""
    label: Label | None
    """The label that counts for now."""
    answers: list[Answer]
    suggested: Label | None = None
    probability: float | None = None
    """In a doubt, the probability of the model's suggestion."""
    asked_again: bool


class AuditSample(Schema):
    """An audit as it is stored: the runs drawn, and the frozen model's guess for each."""

    number: int
    answers: int
    """The length of the record when the model was frozen."""
    population: int
    """How many runs had no label, and so could be drawn."""
    last_row: int
    rows: list[int]
    guesses: list[Label]
    cancelled: bool = False
