"""A running suite and its peer, and the table that they are being timed on."""

import os
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from hotwash import Client
from hotwash.serving.readiness import is_ready
from tests.servers import eventually, free_port
from tests.suite.processes import Services, running_backend


@dataclass
class Stage:
    services: Services
    client: Client
    peer_url: str
    dataset: str = ""
    table: pl.DataFrame | None = None
    jobs: dict[str, str] = field(default_factory=dict)
    """The latest job of each kind."""


@contextmanager
def staged(backend, folder):
    with (
        running_backend(backend, folder) as servers,
        closing(Services(folder, *servers.urls)) as services,
        services.client() as client,
    ):
        port = free_port()
        server = [sys.executable, "-m", "uvicorn", "benchmarks.sweep.plain_server:app"]
        services.start(
            "peer",
            [*server, "--port", str(port), "--no-access-log"],
            os.environ | {"PEER_DATABASE": str(Path(folder, "peer.db"))},
        )
        services.start_all()
        stage = Stage(services, client, f"http://127.0.0.1:{port}")
        eventually(lambda: is_ready(stage.peer_url) and not client.queues().problems)
        yield stage
