"""Any analysis, run in this process on a DataFrame or a file."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from hotwash.api.files import save_model
from hotwash.errors import InvalidInput
from hotwash.methods.analysis import Progress, Result, run, silent
from hotwash.schemas.base import validated
from hotwash.schemas.registry import analysis_of
from hotwash.tables.reading import TableSource, load_table
from hotwash.tables.writing import write_table


def analyse(
    kind: str,
    table: TableSource,
    options: Mapping[str, Any],
    out: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Result[Any]:
    """Run an analysis, and save its model or table to `out`."""
    analysis = analysis_of(kind)
    params = validated(analysis.params_schema, options)
    if out is not None and not Path(out).parent.is_dir():
        raise InvalidInput(f"There is no folder {str(Path(out).parent)!r} to write into.")
    result = run(analysis, load_table(table), params, progress)
    if out is not None and analysis.writes == "model" and result.model is not None:
        save_model(result.model, out)
    elif out is not None and result.table is not None:
        write_table(result.table, Path(out))
    return result
