"""`hotwash datasets`."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from hotwash.cli.describe import show_description
from hotwash.cli.options import AsJson, schema_options
from hotwash.client import Client
from hotwash.errors import counted
from hotwash.reports.blocks import Grid
from hotwash.reports.terminal import print_blocks
from hotwash.schemas.datasets import Declaration

app = typer.Typer()

BatchNumber = Annotated[int | None, typer.Option(metavar="N", help="Every run of this push.")]
RowNumber = Annotated[int | None, typer.Option(metavar="N", help="The run at this row, from 0.")]


@app.callback(invoke_without_command=True)
def list_datasets(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return None
    with Client() as client:
        found = client.datasets()
    if as_json:
        return print(json.dumps([dataset.model_dump() for dataset in found], indent=2))
    columns = ("Name", "Runs", "Withdrawn", "Columns", "Key", "Changed")
    rows = [
        (d.name, d.rows, d.withdrawn, d.column_count, ", ".join(d.key_columns), _when(d.changed_at))
        for d in found
    ]
    return print_blocks([Grid("Datasets", columns, rows, terminal_rows=None)])


@app.command()
@schema_options("declaration", Declaration)
def declare(name: str, *, declaration: dict[str, Any], as_json: AsJson = False) -> None:
    """Declare or correct types, roles, units and the key. NAME= or --key '' takes one back."""
    for field in ("types", "roles", "units"):
        declaration[field] = {k: v or None for k, v in declaration.get(field, {}).items()}
    if "key" in declaration:
        declaration["key"] = [name for name in declaration["key"] if name]
    with Client() as client:
        show_description(client.declare(name, **declaration), as_json)


@app.command()
def batches(name: str, before: int | None = None, limit: int = 25, as_json: AsJson = False) -> None:
    """List a dataset's pushes, newest first."""
    with Client() as client:
        found = client.batches(name, before, limit)
    if as_json:
        return print(json.dumps([batch.model_dump() for batch in found], indent=2))
    columns = ("Batch", "First row", "Runs", "Withdrawn", "By", "At")
    rows = [
        (b.batch, b.first_row, b.rows_added, b.rows_withdrawn, b.pushed_by, _when(b.pushed_at))
        for b in found
    ]
    return print_blocks([Grid("Batches", columns, rows, terminal_rows=None)])


@app.command()
def withdraw(name: str, batch: BatchNumber = None, row: RowNumber = None) -> None:
    """Take a push or a run out of every later analysis."""
    with Client() as client:
        changed = client.withdraw(name, batch, row)
    print(f"Withdrew {counted(changed.rows_changed, 'run')}; {name} has {changed.rows:,}.")


@app.command()
def restore(name: str, batch: BatchNumber = None, row: RowNumber = None) -> None:
    """Bring back a withdrawn push or run."""
    with Client() as client:
        changed = client.restore(name, batch, row)
    print(f"Restored {counted(changed.rows_changed, 'run')}; {name} has {changed.rows:,}.")


@app.command()
def download(
    name: str,
    out: Annotated[Path, typer.Argument(help="A .csv, .tsv or .parquet file.")],
    where: Annotated[str | None, typer.Option(help="Only the runs that match.")] = None,
    row_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add a column with each run's row.")
    ] = None,
) -> None:
    """Save a dataset's runs."""
    from hotwash.tables.writing import write_table

    with Client() as client:
        write_table(client.runs(name, where, row_column), out)


@app.command()
def delete(
    name: str, yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False
) -> None:
    """Delete a dataset and its runs for good."""
    with Client() as client:
        if yes or typer.confirm(f"Delete {name} and all of its runs for good?", abort=True):
            client.delete_dataset(name)


def _when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"
