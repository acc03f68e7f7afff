"""What a job reads: fixed when it is submitted, and loaded the same on every attempt."""

from functools import partial
from typing import Any

from hotwash.schemas.analysis import AnalysisParams
from hotwash.schemas.base import Schema
from hotwash.schemas.datasets import Snapshot
from hotwash.store import datasets
from hotwash.store.database import Database
from hotwash.store.models import IsStale
from hotwash.tables.table import Table


class JobInput(Schema):
    snapshot: Snapshot


def pin_input(db: Database, dataset: str, params: AnalysisParams) -> JobInput:
    return JobInput(snapshot=datasets.snapshot(db, dataset))


def load_input(
    db: Database, job_input: JobInput, params: AnalysisParams
) -> tuple[Table, AnalysisParams]:
    """The table, and the parameters to run on it."""
    return datasets.load(db, job_input.snapshot), params


def staleness(db: Database) -> IsStale:
    return partial(_is_stale, db)


def _is_stale(db: Database, snapshot: dict[str, Any]) -> bool:
    return datasets.is_stale(db, Snapshot.model_validate(snapshot))
