"""A table's columns: their types and roles."""

from typing import Literal

from pydantic import Field

from hotwash.errors import InvalidInput
from hotwash.schemas.base import Schema

ColumnType = Literal["number", "category", "time", "text"]
Role = Literal["id", "scenario", "seed", "step", "entity", "factor", "outcome", "ignore"]
Kind = Literal["integer", "float", "boolean", "word", "date", "datetime", "clock"]
"""How a column's values are held."""
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


def usable_name(name: str) -> str:
    """Polars takes a name between ^ and $ for a pattern, wherever it is used."""
    if name.startswith("^") and name.endswith("$"):
        raise InvalidInput(f"A column can't be named {name!r}; drop its ^ or its $.")
    return name


class LeftOut(Schema):
    """A column that an analysis did not read."""

    name: str
    reason: str


class RowsLeftOut(Schema):
    """Rows that an analysis did not read."""

    count: int
    reason: str


class Form(Schema):
    """How a column was written. A dataset keeps it, and reads later pushes the same way."""

    kind: Kind | None = None
    """None while the column has only been blank."""
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    suffix: str | None = None
    """The unit typed beside each number."""


class ColumnDescription(Schema):
    name: str
    type: ColumnType
    missing: int
    role: Role | None = None
    """Declared, or else found."""
    unit: str | None = None
    min: int | float | None = None
    mean: float | None = None
    max: int | float | None = None
    distinct: int | None = None
    """The number of different words."""
    words: list[str] | None = None
    """A category's commonest words."""
    earliest: str | None = None
    latest: str | None = None


class Description(Schema):
    """How a table was read."""

    structure: str = ""
    """How it was understood, in a sentence."""
    rows: int
    columns: list[ColumnDescription]
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    columns_left_out: list[LeftOut] = Field(default_factory=list)
    rows_left_out: list[RowsLeftOut] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    def remarks(self) -> list[str]:
        return remarks(self.rows_left_out, self.columns_left_out, self.notes)


def remarks(rows: list[RowsLeftOut], columns: list[LeftOut], notes: list[str]) -> list[str]:
    """What the reader left out or had to work out, in sentences."""
    return [
        *(f"Rows left out because {some.reason}: {some.count:,}." for some in rows),
        *(f"Left out {column.name!r}, which {column.reason}." for column in columns),
        *notes,
    ]
