"""Indicator reduction, from Python."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from hotwash.api.analyses import analyse
from hotwash.schemas.reduction import ReduceReport
from hotwash.tables.reading import TableSource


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
    """Drop the indicators that the others explain.

        report = hotwash.reduce("runs.csv", protect="losses", out="reduced.csv")
        report.kept, report.dropped[0].formula

    Args:
        table: A file's path, or a data frame.
        threshold: The R² with which the kept indicators must rebuild each dropped one.
        protect: Indicators that must be kept, by name or wildcard.
        costs: What an indicator costs to collect, 1 unless given. The dear ones go first.
        hierarchy: Each parent's children. A parent that only sums them goes before all others.
        weights: An indicator's or parent's weight among its siblings. The report then shows how
            far the overall score moves.
        method: "default" keeps the promise of `threshold`. "paper" is Cheng and You's method,
            which drops one indicator from each associated set.
        out: A file to write the table to, without the dropped indicators.
        **options: Any other field of `ReduceParams`, such as `where` or `ignore`.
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
