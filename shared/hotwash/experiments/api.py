"""`hotwash.design`: the run plans that come before and after a screening."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl

from hotwash.errors import InvalidInput
from hotwash.experiments.design import plan_runs
from hotwash.schemas.base import validated
from hotwash.schemas.design import DesignParams
from hotwash.schemas.reading import ReadOptions
from hotwash.schemas.responses import received
from hotwash.schemas.screening import ScreenReport
from hotwash.tables.factors import read_factors
from hotwash.tables.files import file_bytes
from hotwash.tables.reading import TableSource
from hotwash.tables.writing import write_table


def design(
    factors: TableSource,
    *,
    plan: Literal["space-filling", "focus"] = "space-filling",
    scenarios: int | None = None,
    replicates: int | None = None,
    report: ScreenReport | Mapping[str, Any] | str | PathLike[str] | None = None,
    first_run: int | None = None,
    first_scenario: int | None = None,
    ignore: str | Sequence[str] = (),
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    reading: ReadOptions | None = None,
) -> pl.DataFrame:
    """A run plan for a table of factors: `run_id`, `scenario`, `replicate`, `seed` and each factor.

        plan = hotwash.design("factors.csv", scenarios=200, out="plan.csv")

    Args:
        factors: A table or a file with a row for each factor: its `name`; `low`, `high`, `step`
            and `scale`, or `levels`; and a `baseline`. Any other column is refused.
        plan: `space-filling` is a Latin hypercube. `focus` changes one factor at a time.
        scenarios: How many scenarios fill the space. By default 10 for each factor, from 30 to 500.
        replicates: The runs of each scenario. By default 2, or 20 in a focus plan.
        report: A screening's report, its JSON or its JSON file. Only the factors that it selected
            vary. The runs get new seeds, and are numbered on from those that were screened.
        first_run: The first run's number, in place of 1 or the report's next.
        first_scenario: The first scenario's number, likewise.
        ignore: Columns of `factors` to pass over, such as notes.
        seed: Settles the scenarios and their runs' seeds.
        out: A file in which to save the plan.
        reading: How to read the file of factors.
    """
    options = {
        "plan": plan,
        "scenarios": scenarios,
        "replicates": replicates,
        "first_run": first_run,
        "first_scenario": first_scenario,
        "ignore": ignore,
        "seed": seed,
    }
    params = validated(DesignParams, options)
    selected = None
    if report is not None:
        screening = _read_report(report)
        selected = screening.selected
        params = params.following(screening.scope)

    known_factors = read_factors(factors, reading or ReadOptions(), params.ignore)
    runs = plan_runs(known_factors, params, selected)
    if out is not None:
        write_table(runs, Path(out))
    return runs


def _read_report(report: ScreenReport | Mapping[str, Any] | str | PathLike[str]) -> ScreenReport:
    content: object = report
    source = "This"
    if isinstance(report, str | PathLike):
        content = file_bytes(report)
        source = repr(str(report))
    try:
        return received(ScreenReport, content)
    except InvalidInput:
        raise InvalidInput(
            f"{source} is not a screening report; write one with hotwash screen --json."
        ) from None
