"""Association rules, frequent itemsets and indicator reduction."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeGuard

import numpy as np
import polars as pl

from hotwash.analyses.mining import itemsets
from hotwash.api.analyses import analyse
from hotwash.schemas.base import validated
from hotwash.schemas.mining import MAX_ITEMSETS, ItemsetParams, MineReport
from hotwash.schemas.reduction import ReduceReport
from hotwash.tables.reading import TableSource, load_table

if TYPE_CHECKING:
    import pandas as pd


def mine(
    table: TableSource,
    *,
    consequent: str | Sequence[str] = (),
    min_support: float | None = None,
    min_confidence: float | None = None,
    min_lift: float | None = None,
    max_items: int | None = None,
    all_rules: bool = False,
    method: Literal["default", "paper"] = "default",
    **options: Any,
) -> MineReport:
    """Find the association rules that are more than chance. `MineParams` has every option."""
    options |= {
        "consequent": consequent,
        "min_support": min_support,
        "min_confidence": min_confidence,
        "min_lift": min_lift,
        "max_items": max_items,
        "all_rules": all_rules,
        "method": method,
    }
    return analyse("mine", table, options).report


def reduce(
    table: TableSource,
    *,
    threshold: float = 0.95,
    protect: str | Sequence[str] = (),
    costs: Mapping[str, float] | None = None,
    hierarchy: Mapping[str, Sequence[str]] | None = None,
    weights: Mapping[str, float] | None = None,
    method: Literal["default", "paper"] = "default",
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> ReduceReport:
    """Drop the indicators that the others explain, and write the table without them to `out`.

    `ReduceParams` has every option.
    """
    options |= {
        "threshold": threshold,
        "protect": protect,
        "costs": costs or {},
        "hierarchy": hierarchy or {},
        "weights": weights or {},
        "method": method,
    }
    return analyse("reduce", table, options, out).report


def frequent_itemsets(
    flags: TableSource,
    min_support: float = 0.1,
    max_items: int | None = 4,
    max_itemsets: int = MAX_ITEMSETS,
) -> pl.DataFrame:
    """The sets of Boolean columns that are true together in at least `min_support` of the rows.

    The result has `items`, a sorted list of names, and `support`, with the shortest sets first.
    `max_items=None` allows any length. More than `max_itemsets` sets are refused.
    """
    options = {"min_support": min_support, "max_items": max_items, "max_itemsets": max_itemsets}
    params = validated(ItemsetParams, options)
    if _is_plain_pandas(flags):
        names, rows = [str(name) for name in flags.columns.tolist()], len(flags)
        bits = itemsets.pack_matrix(flags.to_numpy())
    else:
        frame = flags if isinstance(flags, pl.DataFrame) else load_table(flags).frame
        names, rows, bits = frame.columns, frame.height, itemsets.pack_frame(frame)
    return itemsets.frequent_itemsets(bits, rows, names, params)


def _is_plain_pandas(flags: Any) -> TypeGuard["pd.DataFrame"]:
    """Whether it is all NumPy Booleans. Converting those to polars takes longer than the search."""
    is_pandas = type(flags).__module__.startswith("pandas") and flags.ndim == 2
    return is_pandas and flags.columns.is_unique and {*flags.dtypes} == {np.dtype(np.bool_)}
