"""The options of `hotwash label`, and where its results go."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from hotwash.atomic_write import user_path
from hotwash.cli.analysis import Dataset, File, run_on_suite, source_of
from hotwash.cli.options import AsJson, schema_options
from hotwash.cli.output import HtmlPath, check_outputs, show_report
from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import Report
from hotwash.schemas.base import validated
from hotwash.schemas.labeling import LABEL_COLUMNS, LabelParams, SessionParams
from hotwash.schemas.reading import ReadOptions
from hotwash.schemas.registry import ANALYSES

Out = Annotated[Path | None, typer.Option(help="Save every run with its label, as CSV or Parquet.")]
Answers = Annotated[
    Path | None, typer.Option(help="Where answers are kept. [default: FILE.answers.jsonl]")
]
StartFrom = Annotated[Path | None, typer.Option(help="Start from this earlier labeling model.")]
SaveModel = Annotated[Path | None, typer.Option(help="Save the model, to label later runs.")]


@schema_options("session", SessionParams)
@schema_options("params", LabelParams)
@schema_options("reading", ReadOptions)
def label(
    file: File = None,
    *,
    dataset: Dataset = None,
    session: dict[str, Any],
    params: dict[str, Any],
    answers: Answers = None,
    start_from: StartFrom = None,
    save_model: SaveModel = None,
    out: Out = None,
    as_json: AsJson = False,
    html: HtmlPath = None,
    reading: dict[str, Any],
) -> None:
    """Label runs in the terminal, and let a model label the rest.

    Every answer is saved at once, and the same command carries on where it stopped.
    """
    source_of(file, dataset)
    if file is not None and answers is None and "oracle" not in session:
        answers = file.with_name(f"{file.name}.answers.jsonl")
    outputs = [path for path in (answers, save_model, out, html) if path is not None]
    check_outputs(file, *outputs)
    if len({user_path(path).resolve() for path in outputs}) < len(outputs):
        raise InvalidInput("Two outputs name the same file; give each its own.")
    if out is not None:
        from hotwash.tables.writing import format_of

        format_of(out)

    if file is not None:
        from hotwash.api.files import save_model as write_model
        from hotwash.cli.label.file import label_file
        from hotwash.tables.reading import load_table
        from hotwash.tables.writing import write_table

        if params.keys() & {"model", "campaign"}:
            raise InvalidInput("--model and --campaign are for --dataset; a file has --save-model.")
        checked = validated(LabelParams, params), validated(SessionParams, session)
        table = load_table(file, validated(ReadOptions, reading))
        result = label_file(table, *checked, answers, start_from)
        if out is not None and result.table is not None:
            write_table(result.table, out)
        if save_model is not None and result.model is not None:
            write_model(result.model, save_model)
        show_report(ANALYSES["label"], result.report, as_json, html)
    elif dataset is not None:
        if session or reading or answers or start_from or save_model:
            raise InvalidInput("Experts label a dataset in a campaign; drop the options for files.")
        show_report(ANALYSES["label"], _label_dataset(dataset, params, out), as_json, html)


def _label_dataset(dataset: str, params: dict[str, Any], out: Path | None) -> Report:
    """Where the job's table has only labels, the dataset's own columns are fetched beside it."""
    if out is None:
        return run_on_suite(ANALYSES["label"], dataset, params, None)
    import polars as pl

    from hotwash.client import Client
    from hotwash.tables.outputs import beside
    from hotwash.tables.writing import write_table

    with TemporaryDirectory() as folder, Client() as client:
        path, key = Path(folder) / "labels.parquet", "hotwash_row"
        report = run_on_suite(ANALYSES["label"], dataset, params, path)
        labels = pl.read_parquet(path)
        if labels.columns != LABEL_COLUMNS:
            write_table(labels, out)
            return report
        runs = client.runs(dataset, row_column=key)
    rows = labels.select(pl.col("row").cast(runs.schema[key]).alias(key))
    own = rows.join(runs, on=key, how="left", maintain_order="left").drop(key)
    write_table(beside(own, labels), out)
    return report
