"""`hotwash up`: the whole suite on this machine."""

import shlex
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hotwash.atomic_write import user_path
from hotwash.cli.serve import Host
from hotwash.schemas.settings import DEFAULT_PORT, Settings
from hotwash.serving.suite import running_suite
from hotwash.serving.supervisor import python

Folder = Annotated[
    Path | None, typer.Option("--dir", help="The suite's folder. [default: ~/.hotwash]")
]


def up(
    folder: Folder = None,
    host: Host = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=1, max=65534, help="The orchestrator's. The scorer takes the next.")
    ] = DEFAULT_PORT,
    demo: Annotated[bool, typer.Option(help="Load synthetic tables, and analyse them.")] = False,
) -> None:
    """Run the whole suite on this machine, until Ctrl-C or SIGTERM."""
    settings = Settings.from_environment()
    usual = settings.dir.resolve()
    settings.dir = user_path(folder or usual).resolve()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    with suppress(KeyboardInterrupt), running_suite(settings, host, port) as suite:
        _tell(
            "Hotwash is running. Ctrl-C stops it.\n\n"
            f"  Orchestrator  {suite.url}\n"
            f"  Scorer        {suite.scorer_url}\n"
            f"  Sign in once  {suite.sign_in_link}\n"
            f"  Admin token   {settings.token_file}\n"
            f"  Logs          {suite.supervisor.logs}\n"
        )
        if settings.dir != usual:
            _tell(f"For other commands:  export HOTWASH_DIR={shlex.quote(str(settings.dir))}\n")
        if demo:
            suite.supervisor.run_once(python("hotwash.demo", suite.url, str(settings.token_file)))
        else:
            _tell("Send it runs with:  hotwash push FILE --dataset NAME")
        while True:
            time.sleep(0.5)
            suite.supervisor.restart_the_dead(_tell)


def _stop(*_: object) -> None:
    # A second signal must not cut the clean stop short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _tell(text: str) -> None:
    # A closed terminal or a full disk must not bring the suite down.
    with suppress(OSError):
        print(text, flush=True)
