"""`hotwash models`: stored models and their versions."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from hotwash.cli.options import AsJson
from hotwash.client import Client
from hotwash.reports.blocks import Cell, Grid
from hotwash.reports.operations import ago
from hotwash.reports.terminal import print_blocks
from hotwash.schemas.models import StoredModel

app = typer.Typer()

Version = Annotated[int | None, typer.Option(min=1)]


@app.callback(invoke_without_command=True)
def overview(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        with Client() as client:
            models = client.models()
        if as_json:
            print(json.dumps([model.model_dump(mode="json") for model in models]))
        else:
            _show(models)


@app.command()
def promote(
    name: str,
    version: int,
    force: Annotated[bool, typer.Option("--force", help="Even if it needs new fields.")] = False,
) -> None:
    """Make a version the one that the scorer serves."""
    with Client() as client:
        _show([client.promote(name, version, force)])


@app.command()
def rollback(name: str) -> None:
    """Serve the version that was live before this one."""
    with Client() as client:
        _show([client.roll_back(name)])


@app.command()
def upload(name: str, file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Store a model file, or a rule base's JSON, as the next version."""
    with Client() as client:
        _show([client.upload_model(name, file)])


@app.command()
def download(name: str, file: Path, version: Version = None) -> None:
    """Save a version, by default the live one, as a model file."""
    with Client() as client:
        client.download_model(name, file, version)
    print(f"Wrote {file}.")


@app.command()
def delete(
    name: str,
    version: Version = None,
    force: Annotated[bool, typer.Option("--force", help="Delete the live version too.")] = False,
) -> None:
    """Delete one version that is not live, or the whole model."""
    with Client() as client:
        client.delete_model(name, version, force)
    print(f"Deleted {name}." if version is None else f"Deleted version {version} of {name}.")


def _show(models: Sequence[StoredModel]) -> None:
    rows: list[list[Cell]] = [
        [
            model.name,
            stored.version,
            ", ".join(["live"] * (stored.version == model.live) + ["stale"] * stored.stale),
            stored.kind,
            f"{ago(stored.created_at)}, by {stored.created_by}",
            stored.summary or "Uploaded.",
        ]
        for model in models
        for stored in model.versions
    ]
    print_blocks([Grid("Models", ["Model", "Version", "", "Kind", "Made", "Summary"], rows, None)])
