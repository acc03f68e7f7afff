"""What `describe` says about a table."""

from typing import Any

import numpy as np
import polars as pl

from hotwash.schemas.columns import ColumnDescription, Description, Role
from hotwash.tables.structure.finding import find_structure
from hotwash.tables.structure.sentence import Reading, sentence
from hotwash.tables.table import Table

_WORDS_SHOWN = 12


def describe(table: Table) -> Description:
    structure = find_structure(table, table.roles)
    roles = structure.roles
    rows = np.arange(table.frame.height)
    return Description(
        structure=sentence(structure, Reading(rows, structure.plans(rows))),
        rows=table.frame.height,
        columns=[_describe_column(table, column, roles.get(column.name)) for column in table.frame],
        columns_left_out=table.columns_left_out,
        rows_left_out=table.rows_left_out,
        notes=table.notes,
        **table.origin,
    )


def _describe_column(table: Table, column: pl.Series, role: Role | None) -> ColumnDescription:
    name, kind, count = column.name, table.type_of(column.name), column.count()
    facts: dict[str, Any]
    if not count:
        facts = {}
    elif kind == "number":
        # Dividing first keeps the sum of very large numbers finite.
        mean = float((column.cast(pl.Float64) / 2.0**64).sum()) / count * 2.0**64
        facts = {"min": column.min(), "mean": mean, "max": column.max()}
    elif kind == "time":
        facts = {"earliest": str(column.min()), "latest": str(column.max())}
    elif kind == "text":
        facts = {"distinct": column.n_unique() - column.has_nulls()}
    else:
        counts = column.cast(pl.String).alias("word").value_counts().rows()
        ranked = sorted((-times, word) for word, times in counts if word is not None)
        facts = {"distinct": len(ranked), "words": [word for _, word in ranked[:_WORDS_SHOWN]]}
    return ColumnDescription(
        name=name,
        type=kind,
        missing=column.null_count(),
        role=role,
        unit=table.units.get(name),
        **facts,
    )
