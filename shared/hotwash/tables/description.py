"""What `describe` says about a table."""

from typing import Any

import polars as pl

from hotwash.schemas.columns import ColumnDescription, Description
from hotwash.tables.roles import recognised_role
from hotwash.tables.table import Table

_WORDS_SHOWN = 12


def describe(table: Table) -> Description:
    return Description(
        rows=table.frame.height,
        columns=[_describe_column(table, column) for column in table.frame.get_columns()],
        columns_left_out=table.columns_left_out,
        rows_left_out=table.rows_left_out,
        notes=table.notes,
        **table.origin,
    )


def _describe_column(table: Table, column: pl.Series) -> ColumnDescription:
    name, kind, values = column.name, table.type_of(column.name), column.drop_nulls()
    facts: dict[str, Any]
    if values.is_empty():
        facts = {}
    elif kind == "number":
        # Dividing first keeps the sum of very large numbers finite.
        mean = float((values.cast(pl.Float64) / 2.0**64).sum()) / len(values) * 2.0**64
        facts = {"min": values.min(), "mean": mean, "max": values.max()}
    elif kind == "time":
        facts = {"earliest": str(values.min()), "latest": str(values.max())}
    elif kind == "text":
        facts = {"distinct": values.n_unique()}
    else:
        counts = values.cast(pl.String).alias("word").value_counts()
        words = counts.sort("count", "word", descending=[True, False])["word"]
        facts = {"distinct": len(words), "words": words.head(_WORDS_SHOWN).to_list()}
    return ColumnDescription(
        name=name,
        type=kind,
        missing=column.null_count(),
        role=table.roles.get(name) or (recognised_role(column) if len(values) else None),
        unit=table.units.get(name),
        **facts,
    )
