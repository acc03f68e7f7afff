"""A table's columns: their types and roles."""

from typing import Literal

from hotwash.schemas.base import Schema

ColumnType = Literal["number", "category", "time", "text"]
Role = Literal["id", "scenario", "seed", "factor", "outcome", "ignore"]


class LeftOut(Schema):
    """A column that an analysis did not read."""

    name: str
    reason: str


class RowsLeftOut(Schema):
    """Rows that an analysis did not read."""

    count: int
    reason: str
