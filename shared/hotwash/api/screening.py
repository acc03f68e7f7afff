"""Factor screening, and the run plans that come before and after it."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import ValidationError

from hotwash.api.analyses import analyse
from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import Device
from hotwash.schemas.base import validated
from hotwash.schemas.design import DesignParams
from hotwash.schemas.reading import ReadOptions
from hotwash.schemas.screening import ScreenReport
from hotwash.tables.files import file_bytes
from hotwash.tables.reading import TableSource, load_table, read_bytes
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
    report: ScreenReport | str | PathLike[str] | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    reading: ReadOptions | None = None,
) -> pl.DataFrame:
    """A run plan for a table of factors: `run_id`, `scenario`, `replicate`, `seed` and each factor.

    Given a screening's `report`, or its JSON file, only the selected factors vary.
    """
    from hotwash.methods.design import plan_runs, read_factors

    options = {"plan": plan, "scenarios": scenarios, "replicates": replicates, "seed": seed}
    params = validated(DesignParams, options)
    only = None if report is None else _read_report(report).selected
    runs = plan_runs(read_factors(*_read_twice(factors, reading or ReadOptions())), params, only)
    if out is not None:
        write_table(runs, Path(out))
    return runs


def _read_twice(factors: TableSource, reading: ReadOptions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table with its types, and as text. A file is opened once, since it may be a pipe."""
    read = partial(load_table, factors)
    if isinstance(factors, str | PathLike):
        read = partial(read_bytes, file_bytes(factors), fspath(factors))
    table = read(reading).frame
    as_text = reading.model_copy(update={"types": dict.fromkeys(table.columns, "text")})
    return table, read(as_text).frame


def _read_report(report: ScreenReport | str | PathLike[str]) -> ScreenReport:
    if not isinstance(report, str | PathLike):
        return validated(ScreenReport, report)
    try:
        return ScreenReport.model_validate_json(file_bytes(report))
    except ValidationError:
        raise InvalidInput(
            f"{str(report)!r} is not a screening report; write one with hotwash screen --json."
        ) from None
