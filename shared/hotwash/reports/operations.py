"""Queues, workers and jobs as blocks."""

from collections.abc import Sequence
from datetime import UTC, datetime

from hotwash.reports.blocks import Block, Cell, Grid, Text
from hotwash.schemas.jobs import JobSummary, Queues


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def ago(moment: datetime | None) -> str:
    return "" if moment is None else f"{duration((datetime.now(UTC) - moment).total_seconds())} ago"


def queue_blocks(status: Queues) -> list[Block]:
    queues: list[list[Cell]] = [
        [q.name, q.queued, q.running, duration(q.oldest_wait_s), sum(w.alive for w in q.workers)]
        for q in status.queues
    ]
    workers: list[list[Cell]] = [
        [
            worker.name,
            worker.device,
            f"{duration(worker.seen_s_ago)} ago" + ("" if worker.alive else " (silent)"),
            ", ".join(worker.jobs) or "idle",
        ]
        for queue in status.queues
        for worker in queue.workers
    ]
    return [
        *([Text("Needs attention", "\n".join(status.problems))] if status.problems else []),
        Grid("Queues", ["Queue", "Waiting", "Running", "Oldest wait", "Workers"], queues, None),
        Grid("Workers", ["Worker", "Device", "Last heartbeat", "Jobs"], workers, None),
    ]


def job_grid(jobs: Sequence[JobSummary]) -> Grid:
    """Few enough columns that 80 characters hold each id whole."""
    columns = ["Job", "Analysis", "State", "Submitted", "Note"]
    rows: list[list[Cell]] = [
        [
            job.id,
            f"{job.kind} on {job.dataset}",
            f"running {job.progress:.0%}" if job.state == "running" else job.state,
            f"{ago(job.submitted_at)} by {job.submitted_by}",
            f"Try {job.attempts}. " * (job.attempts > 1) + (job.error or job.step or ""),
        ]
        for job in jobs
    ]
    return Grid("Jobs", columns, rows, None)
