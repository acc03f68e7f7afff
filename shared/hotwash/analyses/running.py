"""The shape of an analysis, and the one way in which any is run."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import polars as pl

from hotwash.learning.model import Model
from hotwash.progress import Progress, silent
from hotwash.schemas.analysis import AnalysisParams, Report, SelectionParams
from hotwash.schemas.registry import Analysis
from hotwash.tables.selection import Selection, select
from hotwash.tables.table import Table


@dataclass(frozen=True)
class Result[R: Report]:
    """What an analysis returns."""

    report: R
    model: Model | None = None
    """The fitted model, if the analysis has one."""
    table: pl.DataFrame | None = None
    """The rows that it writes, such as every run with its label."""


def run(
    analysis: Analysis,
    table: Table,
    params: AnalysisParams,
    progress: Progress = silent,
    **further: Any,
) -> Result[Any]:
    """Run `analysis` on the rows and columns of `table` that `params` select.

    `progress` is told each step. Any `further` arguments go to the analysis's method as they are.
    """
    return resolve_name(analysis.method)(prepare(table, params), params, progress, **further)


def prepare(table: Table, params: SelectionParams) -> Selection:
    """The rows and columns of `table` that `params` select, and its time step if that helps."""
    return select(table, params, _step_helps)


def _step_helps(selection: Selection, step: str) -> bool:
    # The trial loads Numba, which most tables and analyses have no use for.
    from hotwash.analyses.time_step import step_helps

    return step_helps(selection, step)
