"""`hotwash push`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hotwash.cli.options import AsJson, schema_options
from hotwash.client import Client
from hotwash.errors import HotwashError, counted, listed
from hotwash.reports.terminal import printable
from hotwash.schemas.datasets import PushOptions, Receipt


@schema_options("options", PushOptions)
def push(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Each is one batch.")],
    *,
    dataset: Annotated[str, typer.Option(metavar="NAME", help="The first push creates it.")],
    as_json: AsJson = False,
    options: dict[str, Any],
) -> None:
    """Send runs to a running suite."""
    with Client() as client:
        for file in files:
            try:
                receipt = client.push(dataset, file, **options)
            except HotwashError as error:
                raise HotwashError(str(error).replace("The push", str(file), 1)) from None
            for line in [receipt.model_dump_json()] if as_json else _lines(receipt, dataset):
                print(printable(line))


def _lines(receipt: Receipt, dataset: str) -> list[str]:
    lines = [
        f"Batch {receipt.batch} added {counted(receipt.rows_added, 'run')}; "
        f"{dataset} has {receipt.rows:,}."
    ]
    if receipt.rows_replaced or receipt.rows_unchanged:
        lines.append(
            f"{receipt.rows_replaced:,} replaced earlier ones, and {receipt.rows_unchanged:,} "
            "more were there already."
        )
    if receipt.columns_added:
        lines.append(f"New columns: {listed(receipt.columns_added)}.")
    return lines + receipt.notes
