"""The shape of an analysis, and the one way in which any is run."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import polars as pl

from hotwash.models.model import Model
from hotwash.schemas.analysis import AnalysisParams, Report, SelectionParams
from hotwash.schemas.registry import Analysis
from hotwash.tables.selection import Selection, select
from hotwash.tables.table import Table

Progress = Callable[[float, str], None]
"""Takes the share of the work that is done, and a few words on the current step."""


@dataclass(frozen=True)
class Result[R: Report]:
    report: R
    model: Model | None = None
    table: pl.DataFrame | None = None


def silent(share: float, step: str) -> None:
    """The `Progress` of a caller who isn't watching."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """The `Progress` of one stage, which takes the whole from `start` to `end`."""
    return lambda share, step: progress(start + share * (end - start), step)


def run(
    analysis: Analysis,
    table: Table,
    params: AnalysisParams,
    progress: Progress = silent,
    **further: Any,
) -> Result[Any]:
    return resolve_name(analysis.method)(prepare(table, params), params, progress, **further)


def prepare(table: Table, params: SelectionParams) -> Selection:
    """`select`, with a trial of whether the time step helps a model."""
    return select(table, params, _step_helps)


def _step_helps(selection: Selection, step: str) -> bool:
    # The trial loads Numba, which most tables and analyses have no use for.
    from hotwash.methods.time_step import step_helps

    return step_helps(selection, step)
