"""Drops the rows and columns of a sheet or a text file that hold no runs."""

import math
import re
from collections.abc import Sequence

import polars as pl

from hotwash.schemas.columns import LeftOut, RowsLeftOut
from hotwash.tables.cells import Cells
from hotwash.tables.header import NUMBER, Row
from hotwash.tables.names import clean_name
from hotwash.tables.numbers import parse_numbers
from hotwash.tables.words import trimmed

_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|合计|总计|(?P<mean>mean|average|平均值?)):?", re.I
)
_BRACKETED = re.compile(r"[(\[](.*)[)\]]")
UNIT = re.compile(
    r"\(\D.{0,20}\)|\[\D.{0,20}\]|[-%$€£]|°[CF]?|count|units?|USD|EUR|"
    r"([kcmµMG]?(m|s|g|W|Hz|Pa|N|J|V)|t|h|min|sec|deg|rad|dBm?|ft|kts?|nmi?)[23²³]?(/[a-z]+[23²³]?)?"
)


def trim_table(cells: Cells, header: Row, head: Sequence[Row]) -> Cells:
    """The cells without them, and with a record of what went."""
    if above := sum(any(row.cells) for row in head if row.line < header.line):
        cells.rows_left_out.append(RowsLeftOut(count=above, reason="they are above the header"))
    written = dict(zip(cells.frame.columns, header.cells, strict=False))
    for at, column in enumerate(cells.frame.get_columns()):
        if not written.get(column.name) and not _text(column).count():
            cells.frame = cells.frame.drop(column.name)
            reason = "has no name and no values"
            cells.columns_left_out.append(LeftOut(name=f"column {at + 1}", reason=reason))
    if not cells.frame.is_empty():
        _drop_empty_rows(cells)
        _drop_repeated_headers(cells, written)
        _drop_units(cells)
        while _is_total(cells.frame):
            _drop_row(cells, cells.frame.height - 1, "they hold totals")
    return cells


def empty_rows(frame: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, frame.height, eager=True)
    # Numbers are quicker to test than text, and one full column is enough.
    for column in sorted(frame.get_columns(), key=lambda c: isinstance(c.dtype, pl.String)):
        empty &= _text(column).is_null()
        if not empty.any():
            break
    return empty


def _text(column: pl.Series) -> pl.Series:
    return trimmed(column) if column.dtype == pl.String else column


def _drop_row(cells: Cells, row: int, reason: str) -> None:
    cells.drop(pl.int_range(cells.frame.height, eager=True) == row, reason)


def _drop_empty_rows(cells: Cells) -> None:
    empty = empty_rows(cells.frame)
    if not empty.any():
        return
    # Blank lines at the end are not worth a mention.
    end = 0 if empty.all() else (~empty).arg_true()[-1] + 1
    cells.frame = cells.frame.head(end)
    cells.drop(empty.head(end), "they are empty")


def _drop_repeated_headers(cells: Cells, written: dict[str, str]) -> None:
    columns = [column for column in cells.frame.get_columns() if written.get(column.name)]
    if not columns or any(column.dtype != pl.String for column in columns):
        return
    names = {column.name: clean_name(written[column.name]) for column in columns}
    if all(map(NUMBER.fullmatch, names.values())):
        # A run may well hold the numbers that an array's columns are named by.
        return
    repeats = same_order = pl.repeat(True, cells.frame.height, eager=True)
    for column in columns:
        text = trimmed(column)
        repeats = repeats & text.is_in(list(names.values())).fill_null(False)
        same_order = same_order & text.eq_missing(names[column.name])
        if not repeats.any():
            return
    for row in (repeats & ~same_order).arg_true().head(100):
        if len({column[row] for column in columns}) == len(columns):
            problem = "the header comes again in another order; read the joined files one by one"
            raise cells.fault(row, None, problem)
    cells.drop(same_order, "they repeat the header")


def _drop_units(cells: Cells) -> None:
    """Take a first row such as `[km], [s]`, above columns of numbers, as their units."""
    if cells.frame.height < 2:
        return
    first, second = (_row(cells.frame, at) for at in (0, 1))
    units = [first.cells[at] for at in first.filled]
    named = {first.cells[at] for at in second.numeric} - {"", "-"}
    if named and all(map(UNIT.fullmatch, units)):
        for name, cell in zip(cells.frame.columns, first.cells, strict=True):
            if unit := _BRACKETED.sub(r"\1", cell).strip("- "):
                cells.units[name] = unit
        _drop_row(cells, 0, "they hold the units")


def _row(frame: pl.DataFrame, at: int) -> Row:
    return Row(at, ["" if cell is None else str(cell).strip() for cell in frame.row(at)])


def _is_total(frame: pl.DataFrame) -> bool:
    """Whether the last row is called a total or a mean, and its numbers bear that out."""
    if frame.height < 3:
        return False
    last = _row(frame, -1)
    label = _TOTAL.fullmatch(next(filter(None, last.cells), ""))
    if label is None:
        return False
    column = frame.to_series(min(last.filled))
    if column.head(-1).cast(pl.String).str.strip_chars().eq(label[0]).any():
        return False
    if all(last.cells[at] == "0" for at in last.filled - {min(last.filled)}):
        # A formula that was never calculated shows as a blank or a zero.
        return bool(_row(frame, -2).numeric) and not label["mean"] and not label[0].islower()
    borne_out = sum(_sums_up(frame.to_series(at), bool(label["mean"])) for at in last.numeric)
    return 2 * borne_out > len(last.numeric)


def _sums_up(column: pl.Series, is_mean: bool) -> bool:
    """Whether the last number is the sum, or the mean, of those above it."""
    for decimal in (".", ","):
        numbers = parse_numbers(trimmed(column.cast(pl.String)), decimal)[0].cast(pl.Float64)
        # The row above a mean may be a total.
        for above in (numbers.head(-1), numbers.head(-2))[: 1 + is_mean]:
            expected = float(above.sum()) / (max(1, above.count()) if is_mean else 1)
            varies = not is_mean or above.n_unique() > 1
            if (
                varies
                and numbers[-1] is not None
                and math.isclose(numbers[-1], expected, rel_tol=1e-3)
            ):
                return True
    return False
