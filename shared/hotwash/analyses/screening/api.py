"""Factor screening, and the run plans that come before and after it."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl

from hotwash.api.analyses import analyse
from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import Device
from hotwash.schemas.base import validated
from hotwash.schemas.design import DesignParams
from hotwash.schemas.reading import ReadOptions
from hotwash.schemas.responses import received
from hotwash.schemas.screening import ScreenReport
from hotwash.tables.files import file_bytes
from hotwash.tables.reading import TableSource
from hotwash.tables.writing import write_table


def screen(
    runs: TableSource,
    targets: str | Sequence[str],
    *,
    method: Literal["default", "paper"] = "default",
    groups: Mapping[str, Sequence[str]] | None = None,
    pinned: str | Sequence[str] = (),
    top_k: int | None = None,
    device: Device = "auto",
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> ScreenReport:
    """Rank the factors of `runs`, and select those that move `targets`.

    `out` saves the surrogate. `options` are the other fields of `ScreenParams`, such as `where`,
    `scenario` and `folds`.
    """
    options |= {
        "targets": targets,
        "method": method,
        "groups": groups or {},
        "pinned": pinned,
        "top_k": top_k,
        "device": device,
        "seed": seed,
    }
    return analyse("screen", runs, options, out).report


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

    `factors` has a row for each: its `name`; `low`, `high`, `step` and `scale`, or `levels`; and
    a `baseline`. Any other column is refused, unless `ignore` names it.

    `plan` fills the space with `scenarios`, or changes one factor at a time. Each scenario has
    `replicates` runs, and `seed` settles the scenarios and their runs' seeds.

    Given a screening's `report`, its JSON or its JSON file, only the selected factors vary. The
    runs get new seeds, and are numbered on from those that were screened, unless `first_run` and
    `first_scenario` say where to start.

    `out` saves the plan, and `reading` says how to read the file of factors.
    """
    from hotwash.experiments.design import plan_runs
    from hotwash.tables.factors import read_factors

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
