"""Association rules and frequent itemsets, from Python."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeGuard

import numpy as np
import polars as pl

from hotwash.analyses.mining import itemsets
from hotwash.api.analyses import analyse
from hotwash.schemas.base import validated
from hotwash.schemas.mining import MAX_ITEMSETS, ItemsetParams, MineReport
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
    """Find the association rules that are more than chance.

        for rule in hotwash.mine("runs.csv", consequent="status = failed").rules:
            print(rule, rule.confidence)

    Args:
        table: A file's path, or a data frame.
        consequent: Find only rules that end in this column, or in a condition such as
            "losses > 5". Support then counts within it.
        min_support: The least share of rows that a rule must hold in: 0.2, or the paper's 0.6.
        min_confidence: How often a rule must be right: 0.6, or any share with a `consequent`.
        min_lift: How many times likelier a rule must make its consequent: 1, or the paper's 1.6.
        max_items: The most items in a rule, both sides together: 4, or fewer if 4 are too many.
        all_rules: List every rule above the thresholds, even if it could be chance, restates a
            shorter one, or holds only an experiment's settings.
        method: "default" cuts numbers at the median and tests each rule. "paper" is Cheng and
            You's method.
        **options: Any other field of `MineParams`, such as `cuts`, `alpha` or `where`.
    """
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


def frequent_itemsets(
    flags: TableSource,
    min_support: float = 0.1,
    max_items: int | None = 4,
    max_itemsets: int = MAX_ITEMSETS,
) -> pl.DataFrame:
    """The sets of Boolean columns that are true together in many rows.

    Args:
        flags: A file's path, or a data frame, of Booleans or of 0 and 1. A blank is false.
        min_support: The least share of rows in which a set must hold.
        max_items: The most columns in a set. None allows any number.
        max_itemsets: A search that would find more sets than this is refused.

    Returns:
        A table of `items`, a sorted list of names, and `support`, with the shortest sets first.
    """
    options = {"min_support": min_support, "max_items": max_items, "max_itemsets": max_itemsets}
    params = validated(ItemsetParams, options)
    if _is_plain_pandas(flags):
        names = [str(name) for name in flags.columns.tolist()]
        rows = len(flags)
        bits = itemsets.pack_matrix(flags.to_numpy())
    else:
        frame = flags if isinstance(flags, pl.DataFrame) else load_table(flags).frame
        names = frame.columns
        rows = frame.height
        bits = itemsets.pack_frame(frame)
    return itemsets.frequent_itemsets(bits, rows, names, params)


def _is_plain_pandas(flags: Any) -> TypeGuard["pd.DataFrame"]:
    """Whether it is all NumPy Booleans. Converting those to polars takes longer than the search."""
    is_pandas = type(flags).__module__.startswith("pandas") and flags.ndim == 2
    return is_pandas and flags.columns.is_unique and {*flags.dtypes} == {np.dtype(np.bool_)}
