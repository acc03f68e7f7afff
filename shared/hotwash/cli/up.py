"""`hotwash up`: the whole suite on this machine."""

import json
import shlex
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hotwash.cli.serve import Host
from hotwash.errors import HotwashError
from hotwash.schemas.settings import DEFAULT_PORT, Settings
from hotwash.serving.suite import Suite, running_suite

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
    settings.dir = (folder or usual).expanduser().resolve()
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
            threading.Thread(target=_run_demo, args=(suite, settings), daemon=True).start()
        else:
            _tell("Send it runs with:  hotwash push FILE --dataset NAME")
        while True:
            time.sleep(0.5)
            suite.supervisor.restart_the_dead(_tell)


def _run_demo(suite: Suite, settings: Settings) -> None:
    from hotwash.client import Client
    from hotwash.demo.load import GENERATORS, load_dataset

    _tell("Loading the demo, whose tables and labels are all synthetic.")
    try:
        with Client(suite.url, suite.token, scorer_url=suite.scorer_url) as client:
            jobs = []
            for name in GENERATORS:
                jobs += load_dataset(client, name)
                if jobs[-1].kind == "train" and client.wait(jobs[-1].id).state == "succeeded":
                    _tell(_curl_line(suite, settings, str(jobs[-1].model)))
            for job in jobs:
                ended = client.wait(job.id)
                _tell(f"  {ended.kind:<9} {ended.dataset:<20} {ended.state} {ended.error or ''}")
        _tell("The demo's jobs have ended. Their reports are in the console.")
    except HotwashError as error:
        print(f"The demo stopped: {error}", file=sys.stderr)


def _curl_line(suite: Suite, settings: Settings, model: str) -> str:
    from hotwash.demo.tracks import EXAMPLE

    token_file = shlex.quote(str(settings.token_file))
    return (
        "Score a track with its synthetic threat model:\n\n"
        f'curl -H "Authorization: Bearer $(cat {token_file})"'
        f" -H 'Content-Type: application/json' -d {shlex.quote(json.dumps({'rows': [EXAMPLE]}))}"
        f" {suite.scorer_url}/v1/models/{model}/score\n"
    )


def _stop(*_: object) -> None:
    # A second signal must not cut the clean stop short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _tell(text: str) -> None:
    # A closed terminal or a full disk must not bring the suite down.
    with suppress(OSError):
        print(text, flush=True)
