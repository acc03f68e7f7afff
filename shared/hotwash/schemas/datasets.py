"""Datasets: the runs that testbeds push, and what is declared about their columns."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from hotwash.schemas.analysis import option
from hotwash.schemas.base import Schema
from hotwash.schemas.columns import ColumnType, Description, Form, Role, usable_name
from hotwash.schemas.limits import LONGEST_NAME, MOST_COLUMNS
from hotwash.schemas.reading import ReadOptions

# Room for every factor of a grid that has no run number, with its step and entity.
_MOST_KEY_COLUMNS = 32

ColumnName = Annotated[
    str,
    Field(min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00]+$"),
    AfterValidator(usable_name),
]
Unit = Annotated[str, Field(max_length=40, pattern=r"^[^\x00]*$")]


def _as_list(key: object) -> object:
    """A key as a list, given one name, several or none."""
    if key is None:
        return []
    return [key] if isinstance(key, str) else key


def short_key(columns: Sequence[str]) -> str | list[str] | None:
    """A key as the API gives it: one column's name stands alone."""
    if len(columns) > 1:
        return list(columns)
    return columns[0] if columns else None


def _without_repeats(columns: list[str]) -> list[str]:
    if len(set(columns)) < len(columns):
        raise ValueError("name each of its columns once")
    return columns


_KeyColumns = Annotated[list[ColumnName], Field(max_length=_MOST_KEY_COLUMNS)]
Key = Annotated[
    _KeyColumns,
    AfterValidator(_without_repeats),
    BeforeValidator(_as_list, json_schema_input_type=ColumnName | _KeyColumns | None),
]
"""The columns that together identify a row. One name may stand alone, and null is no key."""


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
    key: Annotated[list[str], BeforeValidator(_as_list)]
    """Jobs stored by release 0.2.0 have one name or null here."""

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
    key: Key = Field(default_factory=list)
    """The column or columns that identify a row, so that one sent twice is stored once."""
    allow_new_columns: bool | None = None
    """Whether a push may add a column. It may, until this says otherwise."""


class PushOptions(ReadOptions):
    """What a push declares is stored with its runs, or not at all."""

    replace: bool = False
    """Replace stored runs that have the same key and other values."""
    key: Key = Field(default_factory=list)
    """Declare the column or columns that identify a row, so that one sent twice is stored once."""
    roles: dict[ColumnName, Role] = Field(
        default_factory=dict, max_length=MOST_COLUMNS, json_schema_extra=option("role")
    )
    """Declare a column's role, such as NAME=step. The name may be a wildcard."""
    units: dict[ColumnName, Unit] = Field(
        default_factory=dict, max_length=MOST_COLUMNS, json_schema_extra=option("unit")
    )
    """Declare a column's unit, as NAME=km. It must agree with any that the dataset has."""

    @property
    def declares(self) -> bool:
        return bool(self.key or self.roles or self.units)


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
    key: str | list[str] | None
    """One column's name, or a list of several."""
    allow_new_columns: bool
    created_at: float
    changed_at: float

    @property
    def key_columns(self) -> list[str]:
        return [self.key] if isinstance(self.key, str) else list(self.key or ())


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
