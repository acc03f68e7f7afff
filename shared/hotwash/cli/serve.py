"""`hotwash serve`: one service in this process."""

from enum import StrEnum
from pkgutil import resolve_name
from typing import Annotated

import typer

from hotwash.schemas.settings import DEFAULT_PORT, Settings
from hotwash.serving.logs import configure_logs


class Service(StrEnum):
    orchestrator = "orchestrator"
    scorer = "scorer"
    trainer = "trainer"
    miner = "miner"


PORTS = {Service.orchestrator: DEFAULT_PORT, Service.scorer: DEFAULT_PORT + 1}

Host = Annotated[str, typer.Option(help="The address to listen on.")]


def serve(
    service: Service,
    host: Host = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="8600 for the orchestrator, 8601 for the scorer."),
    ] = None,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes that serve HTTP.")] = 1,
) -> None:
    """Run one service, as a container does. Settings come from HOTWASH_* variables."""
    configure_logs(service)
    settings = Settings.from_environment()
    if service in PORTS:
        resolve_name(f"hotwash_{service}.app:serve")(
            settings, host, port or PORTS[service], workers
        )
    else:
        resolve_name(f"hotwash_{service}.worker:serve")(settings)
