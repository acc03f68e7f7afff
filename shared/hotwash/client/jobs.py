"""Calls on jobs and queues."""

import math
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from hotwash.client.connection import Connection, once, route
from hotwash.errors import HotwashError, Unavailable
from hotwash.schemas.jobs import UNFINISHED, Job, JobState, JobSummary, Queues
from hotwash.schemas.registry import analysis_of
from hotwash.schemas.responses import received

if TYPE_CHECKING:
    import polars as pl


class JobCalls(Connection):
    def submit(
        self,
        kind: str,
        dataset: str,
        params: Mapping[str, Any] | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queue an analysis of a dataset as it stands now."""
        body = {"kind": kind, "dataset": dataset, "params": dict(params or {})}
        return self._job("POST", route("jobs"), json=body, headers=once(idempotency_key))

    def job(self, job_id: str) -> Job:
        return self._job("GET", route("jobs", job_id))

    def jobs(
        self, state: JobState | None = None, dataset: str | None = None, limit: int = 100
    ) -> list[JobSummary]:
        """The newest jobs first."""
        query = {"state": state, "dataset": dataset, "limit": limit}
        params = {name: value for name, value in query.items() if value is not None}
        return self._call(list[JobSummary], "GET", "/v1/jobs", params=params)

    def wait(
        self,
        job_id: str | JobSummary,
        timeout_s: float | None = None,
        progress: Callable[[float, str], None] | None = None,
    ) -> Job:
        """The job once it has ended, in whatever state."""
        job_id = job_id if isinstance(job_id, str) else job_id.id
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        while True:
            wait_s = max(0.0, min(0.5 if progress else 4.0, deadline - time.monotonic()))
            job = self._job("GET", route("jobs", job_id), params={"wait_s": wait_s})
            if job.state not in UNFINISHED:
                return job
            if time.monotonic() > deadline:
                raise Unavailable(f"Job {job_id} is still {job.state} after {timeout_s:g} s.")
            if progress:
                progress(job.progress, job.step or job.state)
            # An older suite answers at once.
            time.sleep(0.03)

    def report(self, job: str | JobSummary) -> Any:
        """An ended job's report, as the same analysis returns it in Python."""
        if not isinstance(job, Job):
            job = self.job(job if isinstance(job, str) else job.id)
        if job.report is None:
            raise HotwashError(job.error or f"Job {job.id} has no report: it is {job.state}.")
        return received(analysis_of(job.kind).report_schema, job.report)

    def job_table(self, job_id: str) -> "pl.DataFrame":
        """The table that a job wrote: labeled runs, or the reduced indicators."""
        return self._table(route("jobs", job_id, "table"))

    def cancel(self, job_id: str) -> Job:
        return self._job("POST", route("jobs", job_id, "cancel"))

    def retry(self, job_id: str) -> Job:
        """Queue a failed or cancelled job again, on the same input."""
        return self._job("POST", route("jobs", job_id, "retry"))

    def delete_job(self, job_id: str) -> None:
        self.request("DELETE", route("jobs", job_id))

    def delete_old_jobs(self, older_than_days: float) -> int:
        """Delete ended jobs that no model or campaign rests on, and return how many."""
        params = {"older_than_days": older_than_days}
        return self.request("DELETE", "/v1/jobs", params=params).json()["deleted"]

    def queues(self) -> Queues:
        return self._call(Queues, "GET", route("queues"))

    def _job(self, method: str, path: str, **options: Any) -> Job:
        return self._call(Job, method, path, **options)
