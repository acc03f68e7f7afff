"""Frequent itemsets of Boolean columns, as a table."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import islice

import numpy as np
import polars as pl

from hotwash.analyses.mining.apriori import Apriori
from hotwash.analyses.mining.items import min_count_for
from hotwash.errors import InvalidInput
from hotwash.learning.packing import WORD_BITS, count_rows, pack, words_for
from hotwash.schemas.arrays import Array, BoolArray
from hotwash.schemas.mining import ItemsetParams

_SCHEMA = pl.Schema({"items": pl.List(pl.String), "support": pl.Float64()})
_MIN_CELLS_FOR_ARROW = 10_000_000
"""Fewer flags are unpacked and packed again sooner than PyArrow is imported."""


def pack_matrix(flags: BoolArray) -> Array:
    """Each column's bitset, from `flags` of shape (rows, items)."""
    if not flags.flags.c_contiguous:
        return pack(flags.T)
    # `np.packbits` is slow across rows. Each pass here reads every eighth row, whole.
    rows, items = flags.shape
    as_bytes = np.zeros((words_for(rows) * 8, items), np.uint8)
    for bit in range(8):
        every_eighth = flags[bit::8].view(np.uint8)
        as_bytes[: len(every_eighth)] |= every_eighth * np.uint8(1 << bit)
    return np.ascontiguousarray(as_bytes.T).view(np.uint64)


def pack_frame(frame: pl.DataFrame) -> Array:
    """The bitset of each column of `frame`. A blank counts as false."""
    bitsets = np.zeros((frame.width, words_for(frame.height)), dtype=np.uint64)
    as_bytes = bitsets.view(np.uint8)[:, : (frame.height + 7) // 8]
    # Polars holds flags as bitsets already, but hands them over as such only to PyArrow.
    by_arrow = frame.height * frame.width > _MIN_CELLS_FOR_ARROW and find_spec("pyarrow")
    for row, column in zip(as_bytes, frame.get_columns(), strict=True):
        flags = _as_flags(column)
        if by_arrow and not (array := flags.to_arrow()).offset:
            row[:] = np.frombuffer(array.buffers()[1], np.uint8, len(row))
        else:
            row[:] = np.packbits(flags.to_numpy(), bitorder="little")
    # Arrow leaves the bits past the last row undefined.
    if used_bits := frame.height % WORD_BITS:
        bitsets[:, -1] &= np.uint64((1 << used_bits) - 1)
    return bitsets


def frequent_itemsets(
    bits: Array, rows: int, names: Sequence[str], params: ItemsetParams
) -> pl.DataFrame:
    """The table that `hotwash.frequent_itemsets` returns.

    Args:
        bits: Each column's bitset.
        rows: The number of rows in the table.
        names: Each column's name.
        params: The least support, and the limits of the search.
    """
    if not rows:
        raise InvalidInput("The table has no rows; give it a header and one row for each run.")
    min_count = min_count_for(params.min_support, rows)
    frequent = np.flatnonzero(count_rows(bits) >= min_count).tolist()
    frequent.sort(key=names.__getitem__)
    search = Apriori(params.max_itemsets).levels(bits[frequent], rows, min_count)
    levels = list(islice(search, params.max_items))
    if not levels:
        return pl.DataFrame(schema=_SCHEMA)
    item_names = pl.Series("items", [names[item] for item in frequent], dtype=pl.String)
    items = [
        item_names.gather(level.itemsets.ravel().view(np.uint32))
        .reshape(level.itemsets.shape)
        .cast(_SCHEMA["items"])
        for level in levels
    ]
    support = np.concatenate([level.counts for level in levels]) / rows
    return pl.DataFrame([pl.concat(items), pl.Series("support", support)])


def _as_flags(column: pl.Series) -> pl.Series:
    if column.dtype != pl.Boolean:
        numeric = column.dtype.is_numeric() or column.dtype == pl.Null
        if not numeric or not column.cast(pl.Float64).is_in([0.0, 1.0]).all():
            raise InvalidInput(
                f"Column {column.name!r} must hold true and false, or 1 and 0; use mine for "
                "numbers and categories."
            )
        column = column.cast(pl.Boolean)
    return column.fill_null(False) if column.has_nulls() else column
