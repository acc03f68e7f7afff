"""Datasets: the runs that testbeds push, and what is declared about their columns."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hotwash.schemas.analysis import option
from hotwash.schemas.base import Schema
from hotwash.schemas.columns import ColumnType, Description, Form, Role, usable_name
from hotwash.schemas.limits import LONGEST_NAME, MOST_COLUMNS
from hotwash.schemas.reading import ReadOptions

ColumnName = Annotated[
    str,
    Field(min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00]+$"),
    AfterValidator(usable_name),
]
Unit = Annotated[str, Field(max_length=40, pattern=r"^[^\x00]*$")]


class StoredColumn(Schema):
    form: Form = Field(default_factory=Form)
    type: ColumnType | None = None
    """The declared type, if any."""
    role: Role | None = None
    unit: str | None = None


class Snapshot(Schema):
    """A dataset at one moment. Loading it gives the same table for as long as the dataset lasts."""

    dataset: str
    id: int
    rows: int
    """The runs ever added, withdrawn ones included. It is the next run's `row`."""
    marks: int
    """How many times runs have been withdrawn or restored."""
    layout: int
    """How many times a column has changed its kind."""
    columns: dict[str, StoredColumn]
    key: str | None

    def extends(self, earlier: "Snapshot") -> bool:
        """Whether the only change since then, if any, is that runs were added."""
        return self.rows >= earlier.rows and self == earlier.model_copy(update={"rows": self.rows})


class Declaration(Schema):
    """Changes only what it names. A null takes an earlier declaration back."""

    types: dict[ColumnName, ColumnType | None] = Field(
        default_factory=dict, max_length=MOST_COLUMNS, json_schema_extra=option("type")
    )
    """Each column's type. Naming a new column here adds it."""
    roles: dict[ColumnName, Role | None] = Field(
        default_factory=dict, max_length=MOST_COLUMNS, json_schema_extra=option("role")
    )
    """Each column's role. Wildcards match the columns that the dataset has now."""
    units: dict[ColumnName, Unit | None] = Field(
        default_factory=dict, max_length=MOST_COLUMNS, json_schema_extra=option("unit")
    )
    key: ColumnName | None = None
    """The column that identifies a run, so that one sent twice is stored once."""
    allow_new_columns: bool | None = None
    """Whether a push may add a column. It may, until this says otherwise."""


class PushOptions(ReadOptions):
    replace: bool = False
    """Replace stored runs that have the same key and other values."""


class Receipt(Schema):
    """The answer to a push, given once it is on disk."""

    batch: int
    rows_added: int
    rows: int
    """The dataset's runs now, without withdrawn ones."""
    columns_added: list[str] = Field(default_factory=list)
    rows_unchanged: int = 0
    """Runs that the dataset already had, by its key."""
    rows_replaced: int = 0
    """Those of the added runs that took another's place."""
    notes: list[str] = Field(default_factory=list)
    """What the reader left out or had to work out."""


class DatasetSummary(Schema):
    name: str
    rows: int
    withdrawn: int
    column_count: int
    batches: int
    key: str | None
    allow_new_columns: bool
    created_at: float
    changed_at: float


class Dataset(DatasetSummary, Description):
    """A dataset's columns, as `describe` gives them."""


class Batch(Schema):
    """One push. Its runs are the `rows_added` rows from `first_row` on."""

    batch: int
    first_row: int
    rows_added: int
    rows_withdrawn: int
    pushed_by: str
    pushed_at: float


Change = Literal["withdraw", "restore"]


class Changed(Schema):
    rows_changed: int
    rows: int
