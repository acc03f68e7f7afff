"""The options that settle what a file leaves open."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from hotwash.schemas.analysis import option
from hotwash.schemas.base import Schema
from hotwash.schemas.columns import ColumnType, DateOrder, DecimalMark
from hotwash.schemas.limits import MOST_COLUMNS

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}

Words = Annotated[
    list[Annotated[str, Field(max_length=100)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(max_length=100),
]
Separator = Annotated[
    str,
    Field(pattern=r"^[\t !#-/:-@\[-`{-~]$"),
    BeforeValidator(lambda value: _SEPARATORS.get(str(value), value)),
]


class ReadOptions(Schema):
    """None is needed for a file that can be read in only one way."""

    encoding: str | None = Field(None, pattern=r"^[\w.:-]+$", max_length=40)
    """The text's encoding, such as utf-8, gb18030 or cp1252."""
    sheet: str | None = Field(None, max_length=100)
    """The sheet of a workbook to read, by name."""
    separator: Separator | None = None
    """The character between values, or tab or space."""
    header_line: int | None = Field(None, ge=1, le=10_000)
    """The line, or the row of a sheet, that holds the column names."""
    decimal: DecimalMark | None = None
    """The mark before a number's fraction."""
    date_order: DateOrder | None = None
    """Whether 01/02/24 starts with its day, its month or its year."""
    types: dict[str, ColumnType] = Field(
        default_factory=dict, max_length=MOST_COLUMNS, json_schema_extra=option("type")
    )
    """A column's type, as NAME=number, category, time or text."""
    missing: Words = Field(default_factory=list)
    """A word or number that stands for a missing value, such as -999."""
    number_repeats: bool = False
    """Read repeated column names as x, x_2, x_3."""
    pad_rows: bool = False
    """Read a row that has too few values as ending in blanks."""
