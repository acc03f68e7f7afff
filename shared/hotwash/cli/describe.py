"""`hotwash describe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hotwash.cli.options import AsJson, schema_options
from hotwash.errors import InvalidInput
from hotwash.schemas.base import validated
from hotwash.schemas.columns import Description
from hotwash.schemas.reading import ReadOptions


@schema_options("reading", ReadOptions)
def describe(
    file: Annotated[Path | None, typer.Argument(help="A table.")] = None,
    *,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="A dataset on the suite, in place of FILE.")
    ] = None,
    as_json: AsJson = False,
    reading: dict[str, Any],
) -> None:
    """Show how a table was read."""
    if file is not None and dataset is None:
        from hotwash.tables import description
        from hotwash.tables.reading import load_table

        table = load_table(file, validated(ReadOptions, reading))
        show_description(description.describe(table), as_json)
    elif dataset is not None and file is None and not reading:
        from hotwash.client import Client

        with Client() as client:
            show_description(client.dataset(dataset), as_json)
    else:
        raise InvalidInput("Give either a FILE and its options, or --dataset NAME alone.")


def show_description(description: Description, as_json: bool) -> None:
    if as_json:
        return print(description.model_dump_json(indent=2, ensure_ascii=True))
    from hotwash.reports.terminal import print_blocks
    from hotwash.reports.views.description import headline, view

    return print_blocks(view(description), headline=headline(description))
