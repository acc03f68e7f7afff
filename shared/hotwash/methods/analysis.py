"""The shape of an analysis, and the one way in which any is run."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import polars as pl

from hotwash.models.model import Model
from hotwash.schemas.analysis import AnalysisParams, Report
from hotwash.schemas.registry import Analysis
from hotwash.tables.selection import select
from hotwash.tables.table import Table

Progress = Callable[[float, str], None]
"""Takes the share of the work that is done, and a few words on the current step."""

R = TypeVar("R", bound=Report)


@dataclass(frozen=True)
class Result(Generic[R]):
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
    return resolve_name(analysis.method)(select(table, params), params, progress, **further)
