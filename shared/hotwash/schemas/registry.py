"""Every kind of analysis. Its command, job and form follow from its entry here.

Parts are named by dotted string, so reading the registry imports no method.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal

from hotwash.errors import InvalidInput, listed

if TYPE_CHECKING:
    from hotwash.schemas.analysis import AnalysisParams, Report

Queue = Literal["gpu", "mining"]
WORKERS = {"gpu": "trainer", "mining": "miner"}
"""The service that works on each queue."""


@dataclass(frozen=True)
class Analysis:
    kind: str
    purpose: str
    queue: Queue
    params: str
    report: str
    method: str
    """A function of `(Selection, params, Progress)` that returns a `Result`."""
    view: str
    """A function of the report that returns its blocks."""
    writes: Literal["model", "table"] | None = None
    """What `--out` saves."""
    check: str | None = None
    """A quick function of `(Selection, params)` that refuses a job for what `needs` can't say."""

    @property
    def params_schema(self) -> "type[AnalysisParams]":
        return resolve_name(self.params)

    @property
    def report_schema(self) -> "type[Report]":
        return resolve_name(self.report)


ANALYSES = {
    analysis.kind: analysis
    for analysis in (
        Analysis(
            "label",
            "Label every run from the few that experts have judged.",
            queue="gpu",
            params="hotwash.schemas.labeling:LabelParams",
            report="hotwash.schemas.labeling:LabelReport",
            method="hotwash.analyses.labeling.analysis:label",
            view="hotwash.analyses.labeling.view:view",
            writes="table",
        ),
        Analysis(
            "screen",
            "Find the factors that matter.",
            queue="gpu",
            params="hotwash.schemas.screening:ScreenParams",
            report="hotwash.schemas.screening:ScreenReport",
            method="hotwash.analyses.screening.analysis:screen",
            view="hotwash.analyses.screening.view:view",
            writes="model",
        ),
        Analysis(
            "train",
            "Fit a threat model.",
            queue="gpu",
            params="hotwash.schemas.threat:TrainParams",
            report="hotwash.schemas.threat:TrainReport",
            method="hotwash.analyses.threat.analysis:train",
            view="hotwash.analyses.threat.view:view",
            writes="model",
        ),
        Analysis(
            "mine",
            "Find association rules among indicators.",
            queue="mining",
            params="hotwash.schemas.mining:MineParams",
            report="hotwash.schemas.mining:MineReport",
            method="hotwash.analyses.mining.analysis:mine",
            view="hotwash.analyses.mining.view:view",
            check="hotwash.analyses.mining.analysis:check_options",
        ),
        Analysis(
            "reduce",
            "Drop the indicators that the others explain.",
            queue="mining",
            params="hotwash.schemas.reduction:ReduceParams",
            report="hotwash.schemas.reduction:ReduceReport",
            method="hotwash.analyses.reduction.analysis:reduce",
            view="hotwash.analyses.reduction.view:view",
            check="hotwash.analyses.reduction.analysis:check_options",
            writes="table",
        ),
        Analysis(
            "classify",
            "Learn a rule base that a person can read.",
            queue="mining",
            params="hotwash.schemas.rulebase:ClassifyParams",
            report="hotwash.schemas.rulebase:ClassifyReport",
            method="hotwash.analyses.rulebase.analysis:classify",
            view="hotwash.analyses.rulebase.view:view",
            check="hotwash.analyses.rulebase.examples:weighted_classes",
            writes="model",
        ),
    )
}


def analysis_of(kind: str) -> Analysis:
    if kind not in ANALYSES:
        raise InvalidInput(f"There is no analysis {kind!r}; the kinds are {listed(ANALYSES)}.")
    return ANALYSES[kind]
