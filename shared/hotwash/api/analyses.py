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
    """Run any analysis here, with the `kind` and `params` that its job would take.

    The result has the `report`, and the `table` of an analysis that writes one. `out` saves that
    table, or the model for `hotwash.load`.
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
