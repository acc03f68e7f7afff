"""`hotwash health`: a container's health check."""

import socket
from contextlib import closing

from hotwash.cli.serve import PORTS, Service
from hotwash.errors import Unavailable
from hotwash.schemas.registry import WORKERS
from hotwash.schemas.settings import Settings
from hotwash.serving.readiness import is_ready


def health(service: Service, port: int | None = None) -> None:
    """Exit with 0 if the service on this host is ready, and with 2 if it is not."""
    settings = Settings.from_environment()
    if service in PORTS:
        scheme = "https" if settings.tls_cert else "http"
        ready = is_ready(f"{scheme}://127.0.0.1:{port or PORTS[service]}")
    else:
        ready = _has_heartbeat(settings, service)
    if not ready:
        raise Unavailable(f"The {service} on this host is not ready.")


def _has_heartbeat(settings: Settings, service: str) -> bool:
    from hotwash.store.database import Database
    from hotwash.store.queues import queue_statuses

    with closing(Database(settings.required("database_url"))) as db:
        queues = [queue for queue in queue_statuses(db) if WORKERS[queue.name] == service]
    here = f"@{socket.gethostname()}:"
    return any(worker.alive and here in worker.name for q in queues for worker in q.workers)
