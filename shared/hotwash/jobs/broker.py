"""The Celery app. A message is only a job's id, so losing or repeating one does no harm."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from celery import Celery, bootsteps

from hotwash.errors import InvalidInput

TASK = "hotwash.run_job"
FOLDER_SCHEME = "filesystem://"

log = logging.getLogger(__name__)


class _ReturnNoMessages(bootsteps.StartStopStep):
    """A worker that stops would hand its messages back, and dump them to a file if it could not."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, consumer: Any) -> None:
        consumer.task_consumer.channel.do_restore = False


def celery_app(url: str) -> Celery:
    """An app on Redis, or on a folder for a machine that has no Redis."""
    options: dict[str, Any]
    on_folder = url.startswith(FOLDER_SCHEME)
    if on_folder:
        folder = Path(url.removeprefix(FOLDER_SCHEME))
        folder.mkdir(parents=True, exist_ok=True)
        url = FOLDER_SCHEME
        options = {
            "data_folder_in": str(folder),
            "data_folder_out": str(folder),
            "polling_interval": 0.1,
        }
    elif url.startswith(("redis://", "rediss://", "redis+socket://", "sentinel://")):
        # The database has every job, so Redis need not track the messages that workers hold.
        # Kombu would settle those through a connection that has died, which ends the worker.
        options = {"ack_emulation": False, "socket_timeout": 5, "socket_connect_timeout": 2}
    else:
        raise InvalidInput(f"The broker URL must start with redis:// or {FOLDER_SCHEME}.")
    app = Celery("hotwash", broker=url, set_as_current=False)
    app.conf.update(
        broker_transport="hotwash.jobs.folder:Transport" if on_folder else None,
        broker_transport_options=options,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        accept_content=["json"],
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # Flower needs remote control, which needs a real broker.
        worker_enable_remote_control=not on_folder,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    app.steps["consumer"].add(_ReturnNoMessages)
    return app


class Broker:
    """Wakes workers from a thread of its own, so that a broker that is down delays no caller."""

    def __init__(self, url: str) -> None:
        self._app = celery_app(url)
        self._app.conf.broker_transport_options["max_retries"] = 0
        self._sender = ThreadPoolExecutor(1, "publisher")

    def publish(self, job_id: str, queue: str) -> None:
        self._sender.submit(self._send, job_id, queue)

    def is_up(self) -> bool:
        with suppress(Exception), self._app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            return True
        return False

    def close(self) -> None:
        self._sender.shutdown(cancel_futures=True)
        self._app.close()

    def _send(self, job_id: str, queue: str) -> None:
        try:
            self._app.send_task(TASK, [job_id], queue=queue)
        except Exception as error:
            message = "The broker did not take the job (%s); a worker will find it in the database."
            log.warning(message, error, extra={"job": job_id})
