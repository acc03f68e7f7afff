"""Jobs, and the queues and workers that run them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from hotwash.schemas.base import Name, Schema
from hotwash.schemas.registry import ANALYSES

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[JobState, ...] = ("queued", "running")


class NewJob(Schema):
    kind: str = Field(max_length=100, json_schema_extra={"enum": [*ANALYSES]})
    dataset: Name
    params: dict[str, Any] = Field(default_factory=dict)


class JobSummary(Schema):
    id: str
    kind: str
    queue: str
    dataset: str
    state: JobState
    progress: float
    step: str
    attempts: int
    error: str | None
    summary: str | None
    """The report's answer, in a sentence or two."""
    worker: str | None
    model: str | None
    model_version: int | None
    submitted_by: str
    submitted_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Job(JobSummary):
    params: dict[str, Any]
    report: dict[str, Any] | None
    stale: bool
    """Whether runs that the job read have since been withdrawn or replaced."""
    log: list[str]


class WorkerStatus(Schema):
    name: str
    device: str
    slots: int
    seen_s_ago: float
    alive: bool
    jobs: list[str]


class QueueStatus(Schema):
    name: str
    queued: int
    running: int
    oldest_wait_s: float | None
    workers: list[WorkerStatus]


class Queues(Schema):
    queues: list[QueueStatus]
    broker_up: bool
    problems: list[str]
    """What an operator should act on, in plain words."""
