"""Any analysis, run in this process on a DataFrame or a file."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from hotwash.analyses.running import Result, run
from hotwash.api.files import save_model
from hotwash.atomic_write import user_path
from hotwash.errors import InvalidInput
from hotwash.progress import Progress, silent
from hotwash.schemas.base import validated
from hotwash.schemas.registry import Analysis, analysis_of
from hotwash.tables.reading import TableSource, load_table
from hotwash.tables.writing import format_of, write_table


def analyse(
    kind: str,
    table: TableSource,
    params: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Result[Any]:
    """Run any analysis in this process.

        hotwash.analyse("train", "tracks.csv", {"target": "threat"}, out="threat.hw").report

    Args:
        kind: `label`, `screen`, `train`, `mine`, `reduce` or `classify`.
        table: A path, or a polars or pandas DataFrame.
        params: The parameters that the analysis's job would take.
        out: Where to save the table that it writes, or its model for `hotwash.load`.
        progress: Called with the share that is done, from 0 to 1, and the name of the step.

    Returns:
        The `report`, with the `model` or the `table` of an analysis that makes one.
    """
    analysis = analysis_of(kind)
    checked = validated(analysis.params_schema, params or {})
    if out is not None:
        _check_out(analysis, user_path(out))
    result = run(analysis, load_table(table), checked, progress)
    if out is not None and analysis.writes == "model" and result.model is not None:
        save_model(result.model, out)
    elif out is not None and result.table is not None:
        write_table(result.table, Path(out))
    return result


def _check_out(analysis: Analysis, out: Path) -> None:
    """Refuse before the work what would be refused after it."""
    if analysis.writes is None:
        raise InvalidInput(f"{analysis.kind} gives only a report, so it has nothing to save.")
    if not out.parent.is_dir():
        raise InvalidInput(f"There is no folder {str(out.parent)!r} to write into.")
    if analysis.writes == "table":
        format_of(out)
