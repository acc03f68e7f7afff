"""The queues and workers as Prometheus metrics. Every orchestrator reports the same values."""

from collections.abc import Iterator, Mapping
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hotwash.schemas.jobs import Queues
from hotwash.store import jobs
from hotwash_orchestrator.dependencies import Db, JobBroker, Watcher
from hotwash_orchestrator.jobs.queues import queue_report

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(db: Db, broker: JobBroker, _: Watcher) -> Response:
    collector = _Suite(queue_report(db, broker), jobs.counts(db))
    return Response(generate_latest(collector), media_type=CONTENT_TYPE_LATEST)


class _Suite(Collector):
    def __init__(self, status: Queues, counts: dict[tuple[str, ...], int]) -> None:
        self.status, self.counts = status, counts

    def collect(self) -> Iterator[Metric]:
        queues = self.status.queues
        workers = {(q.name, w.name, w.device): w for q in queues for w in q.workers}
        by_queue, by_worker = ["queue"], ["queue", "worker", "device"]
        yield _gauge("broker_up", "Whether the broker answers.", [], {(): self.status.broker_up})
        yield _gauge("jobs", "Stored jobs.", ["kind", "state"], self.counts)
        depth = {(q.name,): q.queued for q in queues}
        yield _gauge("queue_depth", "Jobs that wait.", by_queue, depth)
        running = {(q.name,): q.running for q in queues}
        yield _gauge("queue_running", "Jobs that run.", by_queue, running)
        wait = {(q.name,): q.oldest_wait_s or 0 for q in queues}
        yield _gauge("queue_oldest_wait_seconds", "The longest wait.", by_queue, wait)
        alive = {(q.name,): sum(w.alive for w in q.workers) for q in queues}
        yield _gauge("queue_workers", "Workers with a recent heartbeat.", by_queue, alive)
        silence = {key: worker.seen_s_ago for key, worker in workers.items()}
        yield _gauge("worker_heartbeat_age_seconds", "Time since a heartbeat.", by_worker, silence)
        busy = {key: len(worker.jobs) for key, worker in workers.items()}
        yield _gauge("worker_jobs", "Jobs that a worker runs now.", by_worker, busy)


def _gauge(name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> Metric:
    gauge = GaugeMetricFamily(f"hotwash_{name}", meaning, labels=labels)
    for key, value in values.items():
        gauge.add_metric(key, float(value))
    return gauge
