"""A typed table, with what its owner has declared about its columns."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from hotwash.errors import UnknownColumn
from hotwash.schemas.columns import ColumnType, Form, LeftOut, Role, RowsLeftOut

FEW_WORDS = 50


@dataclass(frozen=True)
class Table:
    """Numbers are integers or floats, words are strings or Booleans, and a blank is null."""

    frame: pl.DataFrame
    types: dict[str, ColumnType] = field(default_factory=dict)
    roles: dict[str, Role] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    positions: pl.Series | None = None
    """Each row's `row` in its dataset, where withdrawn runs leave gaps."""
    columns_left_out: list[LeftOut] = field(default_factory=list)
    rows_left_out: list[RowsLeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Facts about the table that every report on it repeats."""
    plain: bool = False
    """Whether it is a bare array: every column is an input, and no role is recognised."""
    all_inputs: bool = False
    """Whether the target came apart from the other columns, which are then inputs, but for ids."""
    forms: dict[str, Form] = field(default_factory=dict)
    """How each column was written, where that took working out."""
    origin: dict[str, str] = field(default_factory=dict)
    """The file's `format`, `encoding`, `separator` and `sheet`."""

    def column(self, name: str) -> pl.Series:
        try:
            return self.frame.get_column(name)
        except pl.exceptions.ColumnNotFoundError:
            raise UnknownColumn(name, self.frame.columns) from None

    def type_of(self, name: str) -> ColumnType:
        if name not in self.types and name not in self._found_types:
            self._found_types[name] = column_type(self.column(name))
        return self.types.get(name) or self._found_types[name]

    @cached_property
    def _found_types(self) -> dict[str, ColumnType]:
        """Kept, because telling a category from free text takes a pass over the column."""
        return {}


def column_type(column: pl.Series) -> ColumnType:
    """Words are a category unless they are many and seldom repeat."""
    if column.dtype.is_numeric():
        return "number"
    if column.dtype.is_temporal():
        return "time"
    if column.dtype == pl.Boolean:
        return "category"
    words = column.n_unique() - column.has_nulls()
    return "text" if is_free_text(words, column.count()) else "category"


def is_free_text(words: int, values: int) -> bool:
    return words > FEW_WORDS and words > values / 2
