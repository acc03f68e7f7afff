"""A Celery worker for one queue. Each of its slots watches one job's process at a time."""

import logging
import os
import socket
import sys
import threading
from contextlib import suppress

from celery import signals

from hotwash.errors import Unavailable
from hotwash.jobs.attempt import Attempt
from hotwash.jobs.broker import TASK, Broker, celery_app
from hotwash.jobs.forks import ForkServer
from hotwash.jobs.periodic import repeating
from hotwash.jobs.sweeper import sweep
from hotwash.schemas.registry import Queue
from hotwash.schemas.settings import Settings
from hotwash.store import leases, queues
from hotwash.store.database import Database

HEARTBEAT_EVERY_S = 2.0
"""Also how often a worker looks in the database for a job whose message was lost."""

log = logging.getLogger(__name__)


class Worker:
    """Runs the jobs of `queue`, as many at once as `settings` gives it slots.

    `preload` is the module that its fork server imports.
    """

    def __init__(self, queue: Queue, settings: Settings, preload: str) -> None:
        self.queue = queue
        self.settings = settings
        self.name = f"{queue}@{socket.gethostname()}:{os.getpid()}"
        self.db = Database(settings.required("database_url"), stall_limit_s=leases.LEASE_S)
        self.broker = Broker(settings.required("broker_url"))
        self.slots = threading.Semaphore(settings.worker_slots)
        self.stopping = threading.Event()
        self.forks = ForkServer(preload, use_gpu=queue == "gpu")
        self.device = self.forks.device

    def serve(self) -> None:
        """Work until SIGTERM or Ctrl-C, then hand back any unfinished jobs."""
        app = celery_app(self.settings.required("broker_url"))

        @app.task(name=TASK)
        def run_job(job_id: str) -> None:
            self.work(job_id)

        signals.worker_shutting_down.connect(self._stop)
        signals.setup_logging.connect(self._keep_logging)
        celery = app.Worker(
            hostname=self.name,
            queues=[self.queue],
            # A child of Celery's default pool may not have children of its own.
            pool_cls="threads",
            concurrency=self.settings.worker_slots,
            without_gossip=True,
            without_mingle=True,
            quiet=True,
        )
        log.info("Working on the %s queue as %s, on %s.", self.queue, self.name, self.device)
        try:
            with repeating(self._heartbeat, HEARTBEAT_EVERY_S, at_once=True):
                celery.start()
        finally:
            self.stopping.set()
            for _ in range(self.settings.worker_slots):
                self.slots.acquire(timeout=5)
            with suppress(Unavailable):
                queues.sign_off(self.db, self.name)
            self.broker.close()
        sys.exit(celery.exitcode)

    def work(self, job_id: str | None = None) -> None:
        """Run a job, and then whatever else waits in the queue. A repeated message finds none."""
        if not self.slots.acquire(timeout=0.1):
            return
        try:
            while not self.stopping.is_set():
                claim = leases.claim(self.db, self.queue, self.name, job_id, self.device)
                if claim is not None:
                    Attempt(self.db, self.settings, claim, self.stopping).run(self.forks)
                elif job_id is None:
                    return
                job_id = None
        except Unavailable as error:
            log.warning("%s", error)
        finally:
            self.slots.release()

    def _heartbeat(self) -> None:
        queues.heartbeat(self.db, self.name, self.queue, self.device, self.settings.worker_slots)
        sweep(self.db, self.broker)
        # This covers a lost message, and keeps jobs running while the broker is down.
        if leases.has_waited(self.db, self.queue, HEARTBEAT_EVERY_S):
            threading.Thread(target=self.work).start()

    def _stop(self, **_: object) -> None:
        self.stopping.set()

    def _keep_logging(self, **_: object) -> None:
        """Celery leaves logging alone when this signal has a receiver."""
