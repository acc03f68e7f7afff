"""Blocks as HTML, for the console and for `--html`."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import polars as pl
from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hotwash.reports.blocks import Cell, Figure, Grid
from hotwash.reports.figures import plotly_spec
from hotwash.reports.page import format_cell, report_blocks
from hotwash.schemas.analysis import Report
from hotwash.schemas.registry import Analysis
from hotwash.tables.writing import table_bytes

STATIC = Path(str(files("hotwash.reports") / "static"))


def templates(*loaders: BaseLoader) -> Environment:
    """An environment that escapes every value, and holds the macros in `blocks.html`."""
    environment = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader("hotwash.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"cell": format_cell, "plotly": plotly_spec, "csv_link": _csv_link}
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.tests["figure"] = lambda block: isinstance(block, Figure)
    return environment


@cache
def plotly_script() -> Path:
    """Plotly's script, from its own wheel, without importing it."""
    spec = find_spec("plotly")
    assert spec is not None
    return Path(str(spec.origin)).parent / "package_data" / "plotly.min.js"


def standalone_page(analysis: Analysis, report: Report) -> str:
    """One page that needs no other file and no network."""
    blocks = report_blocks(analysis, report)
    scripts = [STATIC / "report.js"]
    if any(isinstance(block, Figure) for block in blocks):
        scripts.insert(0, plotly_script())
    return (
        templates()
        .get_template("standalone.html")
        .render(
            analysis=analysis,
            report=report,
            blocks=blocks,
            style=Markup((STATIC / "report.css").read_text("utf-8")),
            scripts=[Markup(script.read_text("utf-8")) for script in scripts],
        )
    )


def _csv_link(grid: Grid) -> str:
    """The whole grid at full precision. The byte-order mark tells Excel that it is UTF-8."""
    columns: dict[str, pl.Series] = {}
    for index, name in enumerate(grid.columns):
        unique = name if name not in columns else f"{name} ({index + 1})"
        columns[unique] = _series([row[index] for row in grid.rows])
    data = b"\xef\xbb\xbf" + table_bytes(pl.DataFrame(columns))
    return "data:text/csv;base64," + b64encode(data).decode()


def _series(cells: Sequence[Cell]) -> pl.Series:
    if all(cell is None or isinstance(cell, int | float) for cell in cells):
        return pl.Series(cells, strict=False)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
