"""`hotwash jobs`: the queues and their jobs."""

import json
import time
from contextlib import suppress
from typing import Annotated

import typer
from rich.live import Live

from hotwash.cli.options import AsJson
from hotwash.cli.output import HtmlPath, progress_bar, show_report
from hotwash.client import Client
from hotwash.errors import HotwashError, Unavailable, counted
from hotwash.reports.blocks import Block, Facts, Text
from hotwash.reports.operations import job_grid, queue_blocks
from hotwash.reports.terminal import print_blocks, renderable
from hotwash.reports.traffic import TrafficWindow, traffic_block
from hotwash.schemas.registry import analysis_of

app = typer.Typer()

JobId = Annotated[str, typer.Argument(metavar="ID")]


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    watch: Annotated[bool, typer.Option("--watch", help="Keep the picture current.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many jobs to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand is not None:
        return
    with Client(patience_s=0 if watch else 5) as client:
        if as_json:
            print(json.dumps([job.model_dump(mode="json") for job in client.jobs(limit=limit)]))
        elif not watch:
            print_blocks(_blocks(client, limit))
        else:
            window = TrafficWindow()
            with suppress(KeyboardInterrupt), Live(auto_refresh=False) as live:
                while True:
                    try:
                        blocks = _blocks(client, limit)
                    except Unavailable as error:
                        blocks = [Text("Needs attention", str(error))]
                    live.update(renderable([_scorer(client, window), *blocks]), refresh=True)
                    time.sleep(1)


@app.command()
def show(job_id: JobId, as_json: AsJson = False, html: HtmlPath = None) -> None:
    """Wait for a job, and print its report."""
    with Client() as client, progress_bar() as progress:
        job = client.wait(job_id, progress=progress)
        report = client.report(job)
    show_report(analysis_of(job.kind), report, as_json, html)


@app.command()
def log(job_id: JobId) -> None:
    """Print a job's state, parameters and log."""
    with Client() as client:
        job = client.job(job_id)
    facts = {"State": job.state, "Parameters": json.dumps(job.params, ensure_ascii=False)}
    print_blocks([Facts(f"Job {job.id}", {**facts}), Text("Log (UTC)", "\n".join(job.log))])


@app.command()
def cancel(job_id: JobId) -> None:
    """Stop a queued or running job."""
    with Client() as client:
        print(f"Job {client.cancel(job_id).id} is cancelled.")


@app.command()
def retry(job_id: JobId) -> None:
    """Queue a failed or cancelled job again, on the same input."""
    with Client() as client:
        print(f"Job {client.retry(job_id).id} is queued again.")


@app.command()
def delete(job_id: JobId) -> None:
    """Delete an ended job and its report."""
    with Client() as client:
        client.delete_job(job_id)
    print(f"Deleted job {job_id}.")


@app.command()
def prune(days: Annotated[float, typer.Option("--older-than", metavar="DAYS", min=0)]) -> None:
    """Delete old ended jobs, except those that a model or campaign rests on."""
    with Client() as client:
        print(f"Deleted {counted(client.delete_old_jobs(days), 'job')}.")


def _scorer(client: Client, window: TrafficWindow) -> Block:
    try:
        metrics = client.request("GET", "/metrics", scorer=True).text
    except HotwashError as error:
        return Text("Scorer", str(error))
    return traffic_block(window.add(metrics, time.monotonic()))


def _blocks(client: Client, limit: int) -> list[Block]:
    return [*queue_blocks(client.queues()), job_grid(client.jobs(limit=limit))]
