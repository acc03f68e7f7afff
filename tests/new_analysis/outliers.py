"""An analysis that Hotwash does not have: its schemas, its method and its view."""

from enum import StrEnum

import numpy as np

from hotwash.analyses.running import Result
from hotwash.reports.blocks import Bars, Grid
from hotwash.schemas.analysis import AnalysisParams, Needs, Report


class Side(StrEnum):
    BOTH = "both"
    HIGH = "high"


class OutlierParams(AnalysisParams):
    limit: float
    """How many standard deviations set a run apart."""
    side: Side = Side.BOTH
    clip: tuple[float, float] | None = None

    def needs(self):
        return Needs(numbers_only=True)


class OutlierReport(Report):
    runs: dict[str, int]


def outliers(selection, params, progress):
    values = np.clip(selection.matrix, *params.clip) if params.clip else selection.matrix
    scores = (values - values.mean(axis=0)) / values.std(axis=0)
    apart = (scores if params.side is Side.HIGH else abs(scores)) > params.limit
    report = OutlierReport(
        summary=f"Runs that stand apart: {apart.any(axis=1).sum()}.",
        method=params.method,
        scope=selection.scope,
        runs=dict(zip(selection.inputs, apart.sum(axis=0), strict=True)),
    )
    return Result(report, table=selection.frame.filter(apart.any(axis=1)))


def view(report):
    return [
        Grid("Apart in each column", ["Column", "Runs"], list(report.runs.items())),
        Bars("Apart", "Runs", list(report.runs), list(report.runs.values())),
    ]
