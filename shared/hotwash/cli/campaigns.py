"""`hotwash campaigns`: labeling campaigns on a running suite."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from hotwash.analyses.labeling.view import share_blocks
from hotwash.cli.options import AsJson, schema_options
from hotwash.cli.output import HtmlPath, check_outputs, progress_bar, show_report
from hotwash.client import Client
from hotwash.errors import InvalidInput, counted
from hotwash.reports.blocks import Block
from hotwash.reports.campaigns import campaign_blocks, campaign_grid, second_look_grid
from hotwash.reports.terminal import print_blocks
from hotwash.schemas.base import Schema, validated
from hotwash.schemas.campaigns import Campaign, Finish, NewCampaign, Rules
from hotwash.schemas.registry import ANALYSES

app = typer.Typer()

Rows = Annotated[list[int], typer.Argument(metavar="ROW...")]


@app.callback(invoke_without_command=True)
def overview(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_campaigns(as_json)


@app.command("list")
def list_campaigns(as_json: AsJson = False) -> None:
    """List the campaigns, newest first."""
    with Client() as client:
        campaigns = client.campaigns()
    _show_all(campaigns, [campaign_grid(campaigns)], as_json)


@app.command()
@schema_options("settings", NewCampaign, skip=["name", "dataset"])
def create(
    name: str,
    dataset: Annotated[str, typer.Option(metavar="NAME", help="The dataset to label.")],
    settings: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Open a campaign on a dataset."""
    new = validated(NewCampaign, {"name": name, "dataset": dataset, **settings})
    with Client() as client:
        _show(client.create_campaign(**new.model_dump(mode="json")), as_json)


@app.command()
def show(name: str, as_json: AsJson = False) -> None:
    """Show progress, audited accuracy, agreement and what to do next."""
    with Client() as client:
        _show(client.campaign(name), as_json)


@app.command()
@schema_options("rules", Rules)
def change(name: str, rules: dict[str, Any], as_json: AsJson = False) -> None:
    """Change a campaign's rules. `none` takes a budget or a target accuracy away."""
    lifted = {key: None for key in ("budget", "target_accuracy") if rules.get(key) == "none"}
    changes = validated(Rules, rules | lifted).model_dump(mode="json", exclude_unset=True)
    with Client() as client:
        _show(client.change_campaign(name, **changes), as_json)


@app.command()
def audit(
    name: str,
    size: Annotated[int | None, typer.Option(help="How many runs to draw.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Abandon the open audit.")] = False,
    as_json: AsJson = False,
) -> None:
    """Freeze the model, and send experts a random sample of the runs that it would label."""
    with Client() as client:
        _show(client.cancel_audit(name) if cancel else client.start_audit(name, size), as_json)


@app.command()
def review(name: str, as_json: AsJson = False) -> None:
    """List conflicts, doubted labels, runs that went on, and runs that left experts unsure."""
    with Client() as client:
        looks = client.second_look(name)
    _show_all(looks, [second_look_grid(looks)], as_json)


@app.command()
def again(name: str, rows: Rows) -> None:
    """Send runs to one more expert."""
    with Client() as client:
        client.ask_again(name, rows)
    print(f"{counted(len(set(rows)), 'run')} will go to one more expert.")


@app.command()
def rule(name: str, row: int, label: str, note: str = "") -> None:
    """Give the last word on a run."""
    with Client() as client:
        receipt = client.answer(name, row, label, note, ruling=True)
    print(f"Run {row} is {receipt.label}, by entry {receipt.number}.")


@app.command()
@schema_options("how", Finish)
def finish(name: str, how: dict[str, Any], as_json: AsJson = False, html: HtmlPath = None) -> None:
    """Label every remaining run, and store the model."""
    check_outputs(None, html)
    with Client() as client:
        job = client.finish_campaign(name, **validated(Finish, how).model_dump())
        print(f"Job {job.id} is queued. It goes on even if you stop this.", file=sys.stderr)
        with progress_bar() as progress:
            job = client.wait(job.id, progress=progress)
        report = client.report(job)
    print(f"Stored as version {job.model_version} of {job.model}.", file=sys.stderr)
    show_report(ANALYSES["label"], report, as_json, html)


@app.command()
def reopen(name: str, as_json: AsJson = False) -> None:
    """Hand a finished campaign's runs out again."""
    with Client() as client:
        _show(client.reopen_campaign(name), as_json)


@app.command()
def shares(
    name: str,
    by: Annotated[list[str] | None, typer.Option(help="A column to group the runs by.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show each label's share of the finished labels, with its interval."""
    with Client() as client:
        found = client.campaign_shares(name, by or [])
    _show_all(found, share_blocks(found), as_json)


@app.command()
def export(
    name: str,
    file: Annotated[Path, typer.Argument(help="A .csv, .tsv or .parquet file to write.")],
    where: Annotated[str | None, typer.Option(help="Only the runs that match this.")] = None,
    answers: Annotated[bool, typer.Option("--answers", help="The record of answers.")] = False,
) -> None:
    """Save every run with its label, confidence and source."""
    from hotwash.tables.writing import format_of, write_table

    check_outputs(None, file)
    format_of(file)
    if answers and where:
        raise InvalidInput("The record of answers is exported whole; drop --where.")
    with Client() as client:
        frame = client.campaign_answers(name) if answers else client.campaign_labels(name, where)
    write_table(frame, file)
    print(f"Wrote {counted(frame.height, 'row')} to {file}.")


@app.command()
def delete(
    name: str,
    force: Annotated[bool, typer.Option("--force", help="Delete its answers too.")] = False,
) -> None:
    """Delete a campaign. The models that it stored stay."""
    with Client() as client:
        client.delete_campaign(name, force)
    print(f"Deleted campaign {name}.")


def _show(campaign: Campaign, as_json: bool) -> None:
    if as_json:
        print(campaign.model_dump_json(indent=2))
    else:
        print_blocks(campaign_blocks(campaign), headline=campaign.advice.text)


def _show_all(items: Sequence[Schema], blocks: list[Block], as_json: bool) -> None:
    if as_json:
        print(json.dumps([item.model_dump(mode="json") for item in items]))
    else:
        print_blocks(blocks)
