"""Blocks as HTML, for the console and for `--html`."""

import re
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import polars as pl
from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from hotwash.reports.blocks import Bars, Block, Cell, Facts, Figure, Grid, HeatMap, Lines, Scatter
from hotwash.reports.figures import plotly_spec
from hotwash.reports.page import exact_number, format_cell, report_blocks
from hotwash.schemas.analysis import Report
from hotwash.schemas.registry import Analysis
from hotwash.tables.writing import table_bytes

STATIC = Path(str(files("hotwash.reports") / "static"))

_LONGEST_UNBROKEN = 30
_PERCENT = re.compile(r"-?[0-9]+(\.[0-9]+)?%")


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
    environment.filters |= {
        "cell": _shown,
        "csv_link": _csv_link,
        "kind": lambda block: type(block).__name__,
        "numeric_columns": _numeric_columns,
        "plotly": plotly_spec,
        "table_cells": _table_cells,
        "width": _width,
    }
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
    has_figures = any(isinstance(block, Figure) for block in blocks)
    return (
        templates()
        .get_template("standalone.html")
        .render(
            analysis=analysis,
            report=report,
            blocks=blocks,
            style=Markup((STATIC / "report.css").read_text("utf-8")),
            script=Markup((STATIC / "report.js").read_text("utf-8")),
            plotly=has_figures and Markup(plotly_script().read_text("utf-8")),
        )
    )


def _width(block: Block) -> str:
    """Small and medium blocks share a line with their neighbours."""
    match block:
        case Lines() | Scatter():
            return "small"
        case Bars():
            return "small" if len(block.names) <= 10 else "medium"
        case HeatMap() if len(block.columns) <= 12:
            return "medium"
        case Facts() if all(len(str(value)) <= 60 for value in block.facts.values()):
            return "medium"
        case Grid() if len(block.columns) <= 5:
            rows = block.rows[: block.page_rows]
            longest = max((sum(len(_shown(cell)) for cell in row) for row in rows), default=0)
            return "medium" if longest <= 60 else ""
    return ""


def _shown(cell: Cell) -> str:
    """A cell that brings its own markup keeps it."""
    if isinstance(cell, str):
        return cell
    return f"{cell:,}" if type(cell) is int else format_cell(cell)


def _number(cell: Cell) -> float | None:
    if isinstance(cell, str):
        return float(cell[:-1]) if _PERCENT.fullmatch(cell) else None
    return None if isinstance(cell, bool) else cell


def _numeric_columns(grid: Grid) -> list[bool]:
    return [
        {_number(cell) is not None for cell in column if cell is not None} == {True}
        for column in zip(*grid.rows[: grid.page_rows], strict=True)
    ]


def _table_cells(row: Sequence[Cell], numeric: Sequence[bool], exact: bool) -> Markup:
    """A number carries its value for sorting, and only long text may break within a word."""
    cells = []
    for cell, is_numeric in zip(row, numeric, strict=True):
        text = exact_number(cell) if exact and type(cell) in (int, float) else _shown(cell)
        if is_numeric and cell is not None:
            cells.append(f'<td class="number" data-value="{_number(cell)}">{escape(text)}</td>')
        elif len(text) > _LONGEST_UNBROKEN:
            cells.append(f"<td><span>{escape(text)}</span></td>")
        else:
            cells.append(f"<td>{escape(text)}</td>")
    return Markup("".join(cells))


def _csv_link(grid: Grid) -> str:
    return "data:text/csv;base64," + b64encode(grid_csv(grid)).decode()


def grid_csv(grid: Grid) -> bytes:
    """The whole grid at full precision. The byte-order mark tells Excel that it is UTF-8."""
    columns: dict[str, pl.Series] = {}
    for index, name in enumerate(grid.columns):
        unique = name if name not in columns else f"{name} ({index + 1})"
        if name:
            columns[unique] = _series([row[index] for row in grid.rows])
    return b"\xef\xbb\xbf" + table_bytes(pl.DataFrame(columns))


def _series(cells: Sequence[Cell]) -> pl.Series:
    if all(cell is None or isinstance(cell, int | float) for cell in cells):
        return pl.Series(cells, strict=False)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
