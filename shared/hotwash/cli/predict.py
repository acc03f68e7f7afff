"""`hotwash predict` and `hotwash evaluate`: any saved model, applied to a table."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hotwash.analyses.labeling.layout import whole_runs
from hotwash.api import predictions
from hotwash.api.files import read_model
from hotwash.cli.options import AsJson, schema_options
from hotwash.cli.output import check_outputs
from hotwash.errors import InvalidInput, counted
from hotwash.learning.model import Model
from hotwash.reports.terminal import print_blocks, printable
from hotwash.reports.views.evaluation import headline, view
from hotwash.schemas.base import validated
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.reading import load_table
from hotwash.tables.table import Table
from hotwash.tables.writing import table_bytes, write_table

ModelFile = Annotated[Path, typer.Argument(help="A saved model of any kind.")]
TableFile = Annotated[Path, typer.Argument(help="A table that has the model's columns.")]


@schema_options("reading", ReadOptions)
def predict(
    model: ModelFile,
    file: TableFile,
    *,
    out: Annotated[Path | None, typer.Option(help="Write this file, not standard output.")] = None,
    reading: dict[str, Any],
) -> None:
    """Write the table's columns, then `prediction`, then the model's other outputs, as CSV."""
    check_outputs(file, out)
    check_outputs(model, out)
    fitted, table = _read(model, file, reading)
    frame = predictions.with_predictions(fitted, table.frame)
    if out is None:
        sys.stdout.buffer.write(table_bytes(frame))
    else:
        write_table(frame, out)


@schema_options("reading", ReadOptions)
def evaluate(
    model: ModelFile,
    file: TableFile,
    *,
    target: Annotated[
        str | None, typer.Option(help="The column of true answers, if training had another name.")
    ] = None,
    as_json: AsJson = False,
    reading: dict[str, Any],
) -> None:
    """Give the error and coverage of scores, or the accuracy and recall of labels."""
    evaluation = predictions.evaluate(*_read(model, file, reading, target), target)
    if as_json:
        print(evaluation.model_dump_json(indent=2))
    else:
        print_blocks(view(evaluation), headline=headline(evaluation))


def _read(
    model: Path, file: Path, reading: dict[str, Any], target: str | None = None
) -> tuple[Model, Table]:
    """Read both, and say on standard error what the answers can't show."""
    if str(model) == model.stem and not model.exists():
        raise InvalidInput(
            f"There is no file {model.name!r}; to fetch a model from the suite, run hotwash models "
            f"download {model} FILE."
        )
    fitted = read_model(model)
    table = load_table(file, predictions.reading_for(fitted, validated(ReadOptions, reading)))
    notes = list(table.notes)
    labels = [target] if target else fitted.targets
    if runs := whole_runs(table, getattr(fitted, "layout", None), labels):
        notes.append(
            f"The model labels whole runs, so the {table.frame.height:,} rows are read as "
            f"{counted(runs.frame.height, 'run')}, each taken {runs.how}."
        )
        table = runs.table
    notes += [
        f"Column {name!r} is outside the training range in {counted(count, 'row')}."
        for name, count in predictions.outside_training(fitted, table.frame).items()
    ]
    for note in notes:
        print(printable(note), file=sys.stderr)
    return fitted, table
