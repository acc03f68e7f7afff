"""What the parameters and reports of all analyses share."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hotwash.schemas.base import Name, Schema
from hotwash.schemas.columns import LeftOut, RowsLeftOut

ColumnNames = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(max_length=5000),
]
"""Column names. One name may stand alone."""

Device = Literal["auto", "cpu", "cuda"]
Summary = Literal["last", "first", "mean", "max", "min", "sum"]
"""How a column's values over a run's steps become one."""
EVERY_ROW = "none"
"""In place of a summary, this keeps a run's rows apart."""
LearnFrom = Literal["auto", "settings", "results", "all"]


def _entries(value: Any) -> Any:
    if isinstance(value, dict):
        return [f"{name}={how}" for name, how in value.items()]
    return [value] if isinstance(value, str) else value


def option(name: str) -> dict[str, Any]:
    """`json_schema_extra` for a field whose command-line option has another name."""
    return {"option": name}


@dataclass(frozen=True)
class Needs:
    """What an analysis asks of a table. It is checked before a job is accepted."""

    inputs: Literal["all", "factors", "outcomes"] = "all"
    """`factors` never takes an outcome; `outcomes` reads only those when some are declared."""
    targets: list[str] = field(default_factory=list)
    target_type: Literal["number", "number or yes/no", "class"] = "number"
    learn_from: LearnFrom = "auto"
    per_run: bool = False
    """Whether it reads one row for each run, where the table has several."""
    keep_blank_targets: bool = False
    keep_codes: bool = False
    """Whether a failure code in an input stays as it is, and does not become a blank."""
    numbers_only: bool = False
    keep_constants: bool = False
    named_inputs: list[str] = field(default_factory=list)
    """Columns that other parameters name. Each must be among the inputs."""
    groupings: list[str] = field(default_factory=list)
    """Columns, of any role, by which the report is broken down."""
    min_rows: int = 2
    min_inputs: int = 1
    spare_rows: int | None = None
    """How many more rows than inputs there must be."""

    @property
    def learns(self) -> bool:
        """Whether it fits a model that scores single rows."""
        return self.inputs == "all" and bool(self.targets)


class SelectionParams(Schema):
    """Which rows and columns to read. A role takes column names or wildcards."""

    where: str | None = Field(None, max_length=2000)
    """Read only the rows that match this SQL expression, such as status = 'ok'."""
    id: ColumnNames = Field(default_factory=list)
    """Columns that identify a run."""
    scenario: ColumnNames = Field(default_factory=list)
    """Columns that name a run's scenario. Runs of one scenario are replicates."""
    seed_column: ColumnNames = Field(default_factory=list)
    """Columns that hold a run's random seed or replicate number."""
    step: ColumnNames = Field(default_factory=list)
    """The column that holds the time step, where a run has a row for each."""
    entity: ColumnNames = Field(default_factory=list)
    """Columns that name an agent or other entity, where a run has a row for each."""
    factor: ColumnNames = Field(default_factory=list)
    """Columns that the experiment set."""
    outcome: ColumnNames = Field(default_factory=list)
    """Columns that the runs produced."""
    ignore: ColumnNames = Field(default_factory=list)
    """Columns to leave out."""
    per_run: Annotated[list[str], BeforeValidator(_entries)] = Field(
        default_factory=list, max_length=5000
    )
    """How a run's steps become one row: last, first, mean, max, min or sum, for all columns or as
    COLUMN=max. none keeps every row."""

    def needs(self) -> Needs:
        return Needs()


class AnalysisParams(SelectionParams):
    method: Literal["default", "paper"] = "default"
    """The best method we know, or the published one."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seed for every random choice."""


class ModelParams(AnalysisParams):
    """Parameters of an analysis that also fits a model."""

    model: Name | None = None
    """In a job, the name under which the model is stored as a new version."""


class LearnParams(ModelParams):
    """Parameters of an analysis whose model predicts one column from others."""

    learn_from: LearnFrom = "auto"
    """The columns to learn from. auto takes only the settings if the target is a run's result."""


class Scope(Schema):
    """What an analysis read, and what it left out."""

    structure: str = ""
    """How the table was understood, in a sentence."""
    rows: int
    inputs: list[str]
    targets: list[str] = Field(default_factory=list)
    where: str | None = None
    scenarios: int | None = None
    """The number of replicate groups, when rows have replicates."""
    plans: int | None = None
    """The number of plans, when each scenario is run under each."""
    last_run: int | None = None
    """The highest run number in the whole table, from which a further plan numbers on."""
    last_scenario: int | None = None
    columns_left_out: list[LeftOut] = Field(default_factory=list)
    rows_left_out: list[RowsLeftOut] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)


class Report(Schema):
    """A report holds no timings, so the same input, parameters and seed give the same one."""

    summary: str
    """How the table was understood, and then the answer in a sentence or two."""
    method: str
    device: str = "cpu"
    """cuda if any step ran on a GPU, and otherwise cpu."""
    gpu_steps: list[str] = Field(default_factory=list)
    """The steps that ran on the GPU, such as "training the networks". The rest ran on the CPU."""
    scope: Scope
    warnings: list[str] = Field(default_factory=list)

    @property
    def answer(self) -> str:
        """The summary without its opening sentence."""
        return self.summary.removeprefix(self.scope.structure).lstrip()

    @model_validator(mode="after")
    def _open_with_the_structure(self) -> Self:
        if not self.summary.startswith(self.scope.structure):
            self.summary = f"{self.scope.structure} {self.summary}"
        return self
