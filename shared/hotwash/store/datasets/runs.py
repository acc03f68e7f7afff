"""A snapshot's runs in memory."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from hotwash.schemas.columns import Description, RowsLeftOut
from hotwash.schemas.datasets import Snapshot
from hotwash.tables.description import describe
from hotwash.tables.table import Table
from hotwash.tables.words import tidy_words


@dataclass(frozen=True)
class Runs:
    state: Snapshot
    frame: pl.DataFrame
    """The runs in use, with their words as they were pushed."""
    positions: pl.Series

    @cached_property
    def table(self) -> Table:
        columns, key = self.state.columns, self.state.key
        roles = {name: column.role for name, column in columns.items() if column.role}
        # One of several columns may as well be a step, a seed or a setting as an id.
        if len(key) == 1:
            roles.setdefault(key[0], "id")
        verbatim = {*key, *(name for name, role in roles.items() if role == "id")}
        words = [
            tidy_words(column, columns[column.name].type, keep_first=True)
            for column in self.frame.get_columns()
            if column.dtype == pl.String and column.name not in verbatim
        ]
        withdrawn = self.state.rows - len(self.positions)
        reason = "they were withdrawn or replaced"
        return Table(
            self.frame.with_columns(words),
            types={name: column.type for name, column in columns.items() if column.type},
            roles=roles,
            units={name: column.unit for name, column in columns.items() if column.unit},
            positions=self.positions,
            rows_left_out=[RowsLeftOut(count=withdrawn, reason=reason)] if withdrawn else [],
        )

    @cached_property
    def description(self) -> Description:
        return describe(self.table)
