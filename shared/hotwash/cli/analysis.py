"""The command that each analysis gets from its registry entry."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hotwash.cli.options import AsJson, Command, schema_options
from hotwash.cli.output import HtmlPath, check_outputs, progress_bar, show_report
from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import Report
from hotwash.schemas.base import validated
from hotwash.schemas.reading import ReadOptions
from hotwash.schemas.registry import Analysis

File = Annotated[Path | None, typer.Argument(help="A table to analyse in this process.")]
Dataset = Annotated[
    str | None, typer.Option(metavar="NAME", help="Run as a job on this dataset, in place of FILE.")
]


def analysis_command(analysis: Analysis) -> Command:
    out_option = typer.Option(
        help=f"Save the {analysis.writes} to this file.", hidden=analysis.writes is None
    )

    @schema_options("params", analysis.params_schema)
    @schema_options("reading", ReadOptions)
    def command(
        file: File = None,
        *,
        dataset: Dataset = None,
        params: dict[str, Any],
        out: Annotated[Path | None, out_option] = None,
        as_json: AsJson = False,
        html: HtmlPath = None,
        reading: dict[str, Any],
    ) -> None:
        check_outputs(file, out, html)
        if out is not None and analysis.writes is None:
            raise InvalidInput(f"{analysis.kind} writes only its report; use --json or --html.")
        source = source_of(file, dataset)
        if isinstance(source, Path):
            report = _run_here(analysis, source, params, reading, out)
        elif reading:
            raise InvalidInput("A dataset has been read already; drop the options for files.")
        else:
            report = run_on_suite(analysis, source, params, out)
        show_report(analysis, report, as_json, html)

    return command


def source_of(file: Path | None, dataset: str | None) -> Path | str:
    """The file, or else the dataset's name."""
    if file is None and dataset is not None:
        return dataset
    if file is None or dataset is not None:
        raise InvalidInput("Give either a FILE, or --dataset NAME for one on the suite.")
    if str(file) == file.stem and not file.exists():
        raise InvalidInput(f"There is no file {file.name!r}; for a dataset, use --dataset {file}.")
    return file


def run_on_suite(
    analysis: Analysis, dataset: str, params: dict[str, Any], out: Path | None
) -> Report:
    """Submit a job, wait for it, and save its model or table to `out`."""
    from hotwash.client import Client

    checked = validated(analysis.params_schema, params).model_dump(mode="json", exclude_unset=True)
    if out is not None and analysis.writes == "model" and not checked.get("model"):
        raise InvalidInput("A job keeps its model only under a name; add --model NAME to --out.")
    if out is not None and analysis.writes == "table":
        from hotwash.tables.writing import format_of

        format_of(out)
    with Client() as client:
        job = client.submit(analysis.kind, dataset, checked)
        print(f"Job {job.id} is queued. It goes on even if you stop this.", file=sys.stderr)
        with progress_bar() as progress:
            job = client.wait(job.id, progress=progress)
        report = client.report(job)
        if job.model is not None:
            print(f"Stored as version {job.model_version} of {job.model}.", file=sys.stderr)
        if out is not None and analysis.writes == "model" and job.model is not None:
            client.download_model(job.model, out, job.model_version)
        elif out is not None:
            from hotwash.tables.writing import write_table

            write_table(client.job_table(job.id), out)
    return report


def _run_here(
    analysis: Analysis,
    file: Path,
    params: dict[str, Any],
    reading: dict[str, Any],
    out: Path | None,
) -> Report:
    from hotwash.api.analyses import analyse
    from hotwash.tables.reading import load_table

    if params.get("model"):
        raise InvalidInput("--model names a job's model on the suite; for a file, use --out PATH.")
    table = load_table(file, validated(ReadOptions, reading))
    with progress_bar() as progress:
        return analyse(analysis.kind, table, params, out, progress).report
