"""Frequent itemsets of Boolean columns, as a table."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import islice

import numpy as np
import polars as pl

from hotwash.analyses.mining.apriori import Search
from hotwash.analyses.mining.items import least_count
from hotwash.errors import InvalidInput
from hotwash.learning.packing import count_rows, pack
from hotwash.schemas.arrays import Array, BoolArray
from hotwash.schemas.mining import ItemsetParams

_SCHEMA = pl.Schema({"items": pl.List(pl.String), "support": pl.Float64()})
_WORTH_ARROW = 10_000_000


def pack_matrix(flags: BoolArray) -> Array:
    """Each column's bitset, from flags of shape (rows, items)."""
    from hotwash.analyses.mining.kernels import pack_rows

    return pack_rows(flags.view(np.uint8)) if flags.flags.c_contiguous else pack(flags.T)


def pack_frame(frame: pl.DataFrame) -> Array:
    """Each column's bitset. A blank counts as false."""
    packed = np.zeros((frame.width, -(-frame.height // 64) * 8), dtype=np.uint8)
    # Polars holds flags as bitsets already, but hands them over as such only to PyArrow.
    by_arrow = frame.height * frame.width > _WORTH_ARROW and find_spec("pyarrow")
    for row, column in zip(packed[:, : -(-frame.height // 8)], frame.get_columns(), strict=True):
        flags = _flags(column)
        if by_arrow and not (array := flags.to_arrow()).offset:
            row[:] = np.frombuffer(array.buffers()[1], np.uint8, len(row))
        else:
            row[:] = np.packbits(flags.to_numpy(), bitorder="little")
    words = packed.view(np.uint64)
    words[:, -1:] &= np.uint64(2**64 - 1 >> -frame.height % 64)
    return words


def frequent_itemsets(
    bits: Array, rows: int, names: Sequence[str], params: ItemsetParams
) -> pl.DataFrame:
    if not rows:
        raise InvalidInput("The table has no rows; give it a header and one row for each run.")
    least = least_count(params.min_support, rows)
    counts = count_rows(bits)
    order = sorted(np.flatnonzero(counts >= least).tolist(), key=names.__getitem__)
    words = pl.Series("items", [names[item] for item in order], dtype=pl.String)
    search = Search(params.max_itemsets, compiled=True)
    levels = list(islice(search.apriori(bits[order], rows, least), params.max_items))
    if not levels:
        return pl.DataFrame(schema=_SCHEMA)
    spelled = words.gather(
        np.concatenate([level.itemsets.ravel() for level in levels]).view(np.uint32)
    )
    items, start = [], 0
    for level in levels:
        part = spelled.slice(start, level.itemsets.size)
        items.append(part.reshape(level.itemsets.shape).cast(_SCHEMA["items"]))
        start += level.itemsets.size
    support = np.concatenate([level.counts for level in levels]) / rows
    return pl.DataFrame([pl.concat(items), pl.Series("support", support)])


def _flags(column: pl.Series) -> pl.Series:
    if column.dtype != pl.Boolean:
        numeric = column.dtype.is_numeric() or column.dtype == pl.Null
        if not numeric or not column.cast(pl.Float64).is_in([0.0, 1.0]).all():
            raise InvalidInput(
                f"Column {column.name!r} must hold true and false, or 1 and 0; use mine for "
                "numbers and categories."
            )
        column = column.cast(pl.Boolean)
    return column.fill_null(False) if column.has_nulls() else column
