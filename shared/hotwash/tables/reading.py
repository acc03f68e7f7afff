"""The one reader behind Python, the command line, uploads and pushes."""

from os import PathLike
from typing import Any, TypeAlias

import polars as pl

from hotwash.schemas.reading import ReadOptions
from hotwash.tables.table import Table

TableSource: TypeAlias = "Table | pl.DataFrame | str | PathLike[str] | Any"
"""A path, or a polars or pandas DataFrame."""


def load_table(source: TableSource, options: ReadOptions | None = None) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, str | PathLike):
        return Table(pl.read_csv(str(source), infer_schema_length=None))
    frame = source if isinstance(source, pl.DataFrame) else pl.from_pandas(source)
    return Table(frame.fill_nan(None))
