"""What the parameters and reports of all analyses share."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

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
    keep_blank_targets: bool = False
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


class Scope(Schema):
    """What an analysis read, and what it left out."""

    rows: int
    inputs: list[str]
    targets: list[str] = Field(default_factory=list)
    where: str | None = None
    scenarios: int | None = None
    """The number of replicate groups, when rows have replicates."""
    last_run: int | None = None
    """The highest run number in the whole table, from which a further plan numbers on."""
    last_scenario: int | None = None
    columns_left_out: list[LeftOut] = Field(default_factory=list)
    rows_left_out: list[RowsLeftOut] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)


class Report(Schema):
    """A report holds no timings, so the same input, parameters and seed give the same one."""

    summary: str
    """The answer, in a sentence or two."""
    method: str
    device: str = "cpu"
    scope: Scope
    warnings: list[str] = Field(default_factory=list)
