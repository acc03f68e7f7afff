"""What a job reads: fixed when it is submitted, and loaded the same on every attempt."""

from typing import Any

from pydantic import Field

from hotwash.jobs.campaign_inputs import (
    PinnedAnswers,
    PinnedLabels,
    pin_answers,
    pin_labels,
    with_answers,
    with_labels,
)
from hotwash.schemas.analysis import AnalysisParams, ModelParams
from hotwash.schemas.base import Schema
from hotwash.schemas.datasets import Snapshot
from hotwash.schemas.labeling import LabelParams
from hotwash.store import datasets
from hotwash.store.database import Database
from hotwash.tables.table import Table


class JobInput(Schema):
    snapshot: Snapshot
    answers: PinnedAnswers | None = None
    labels: list[PinnedLabels] = Field(default_factory=list)

    @property
    def campaign_id(self) -> int | None:
        pinned = self.answers or next(iter(self.labels), None)
        return None if pinned is None else pinned.campaign_id

    def model_name(self, params: AnalysisParams) -> str | None:
        """Where the job's model is stored. A campaign's takes its name unless given another."""
        named = params.model if isinstance(params, ModelParams) else None
        return named or (self.answers.campaign if self.answers else None)


def pin_input(db: Database, dataset: str, params: AnalysisParams) -> JobInput:
    snapshot = datasets.snapshot(db, dataset)
    if isinstance(params, LabelParams) and (answers := pin_answers(db, dataset, params)):
        return JobInput(snapshot=snapshot, answers=answers)
    needs = params.needs()
    named = dict.fromkeys([*needs.targets, *needs.named_inputs])
    absent = [name for name in named if name not in snapshot.columns]
    return JobInput(snapshot=snapshot, labels=pin_labels(db, dataset, absent))


def load_input(
    db: Database, job_input: JobInput, params: AnalysisParams
) -> tuple[Table, AnalysisParams, dict[str, Any]]:
    """The table, the parameters to run on it, and any further arguments of the method."""
    table = datasets.load(db, job_input.snapshot)
    if job_input.answers is not None:
        return with_answers(db, table, job_input.answers, params)
    for labels in job_input.labels:
        table, params = with_labels(db, table, labels, params)
    return table, params, {}
