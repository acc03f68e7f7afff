"""`hotwash design`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hotwash.cli.options import schema_options
from hotwash.cli.output import check_outputs
from hotwash.schemas.base import validated
from hotwash.schemas.design import DesignParams
from hotwash.schemas.reading import ReadOptions

_FACTORS = "A row for each factor: name; low, high, step and scale, or levels (a|b|c); baseline."
_REPORT = "A report from screen --json. The plan varies what it selects, and numbers on from it."


@schema_options("params", DesignParams)
@schema_options("reading", ReadOptions)
def design(
    factors: Annotated[Path, typer.Argument(help=_FACTORS)],
    *,
    params: dict[str, Any],
    report: Annotated[Path | None, typer.Option(help=_REPORT)] = None,
    out: Annotated[Path | None, typer.Option(help="Write the plan to this file.")] = None,
    reading: dict[str, Any],
) -> None:
    """Write a run plan, with replicates and seeds, as CSV on standard output."""
    from hotwash.experiments import api
    from hotwash.tables.writing import table_bytes

    check_outputs(factors, out)
    check_outputs(report, out)
    options = validated(ReadOptions, reading)
    plan = api.design(factors, report=report, out=out, reading=options, **params)
    if out is None:
        sys.stdout.buffer.write(table_bytes(plan))
    first_run, first_scenario = plan.select("run_id", "scenario").row(0)
    summary = f"{plan.height:,} runs of {plan['scenario'].n_unique():,} scenarios"
    if (first_run, first_scenario) != (1, 1):
        summary += f", from run {first_run} and scenario {first_scenario}"
    print(f"{summary}.", file=sys.stderr)
