"""Finds the table among a sheet's or a text file's rows: its header, and the rows that are runs."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from hotwash.errors import InvalidInput
from hotwash.schemas.columns import LeftOut, RowsLeftOut, usable_name
from hotwash.schemas.limits import LONGEST_NAME
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells, check_size, shown
from hotwash.tables.numbers import parse_numbers
from hotwash.tables.words import MISSING, trimmed
from hotwash.tables.writing import FORMULA

HEAD_ROWS = 300
_TITLE_ROWS = 4
NUMBER = re.compile(r"[-+(−$€£]?(\d[\d.,' \u00a0\u202f]*|\.\d+)([eE][-+]?\d+)?[-)]? ?%?")
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|合计|总计|(?P<mean>mean|average|平均值?)):?", re.I
)
_BRACKETED = re.compile(r"[(\[](.*)[)\]]")
_UNIT = re.compile(
    r"\(\D.{0,20}\)|\[\D.{0,20}\]|[-%$€£]|°[CF]?|count|units?|USD|EUR|"
    r"([kcmµMG]?(m|s|g|W|Hz|Pa|N|J|V)|t|h|min|sec|deg|rad|dBm?|ft|kts?|nmi?)[23²³]?(/[a-z]+[23²³]?)?"
)


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    """Without outer spaces."""

    @property
    def filled(self) -> set[int]:
        return {at for at, cell in enumerate(self.cells) if cell}

    @property
    def numeric(self) -> set[int]:
        return {at for at, cell in enumerate(self.cells) if NUMBER.fullmatch(cell)}

    @property
    def is_comment(self) -> bool:
        first = self.cells[0] if self.cells else ""
        return first.startswith(("#", "```")) and first.lower() not in MISSING


def find_header(head: Sequence[Row], source: str, options: ReadOptions) -> Row:
    """The row of names among a file's first rows, below any title, details or comments."""
    rows = [row for row in head if any(row.cells)]
    if options.header_line is not None:
        rows = [row for row in rows if row.line == options.header_line]
        if not rows:
            raise InvalidInput(f"{source} has nothing on line {options.header_line}, its header.")
        return rows[0]
    if not rows:
        raise InvalidInput(f"{source} is empty; give it a header and one row for each run.")
    body = [row for row in rows if not row.is_comment] or rows
    body = body[len(body) // 2 :][:20]
    used = set[int]().union(*(row.filled for row in body))
    counts = Counter(at for row in body for at in row.numeric)
    numeric = {at for at, count in counts.items() if 2 * count >= len(body)}

    def width(row: Row) -> int:
        return len(row.filled & used)

    def is_data(row: Row) -> bool:
        found = len(row.numeric & numeric)
        return not row.is_comment and 2 * found > len(numeric) and 2 * width(row) > len(used)

    if not numeric:
        named = [row for row in rows if not re.match("# |##|```", row.cells[0])]
        # A title is as wide as the last rows when they fill only one column.
        for title, row in pairwise(named[:_TITLE_ROWS] if len(used) == 1 else []):
            is_apart = row.line > title.line + 1 or len(title.cells) < len(row.cells)
            if is_apart and len(named[0].filled) == len(title.filled) == 1 < len(row.filled):
                return row
        enough = len(used) - (len(used) > 3) * max(1, len(used) // 4)
        # The names of a table with an index start in its second column.
        return next((r for r in named if width(r) + (not r.cells[0]) >= enough), rows[0])
    first = next((at for at, row in enumerate(rows) if is_data(row)), len(rows))
    above = [row for row in rows[:first] if width(row) + (not row.cells[0]) > len(used) / 2]
    if plain := [row for row in above if not row.is_comment]:
        return _best_names(plain, rows)
    if above and width(above[-1]) >= len(used) - 1:
        names = above[-1].cells
        return Row(above[-1].line, [re.sub(r"^#+ +", "", names[0]), *names[1:]])
    row = rows[min(first, len(rows) - 1)]
    if _are_numbered_names(row):
        return row
    raise InvalidInput(
        f"{source}, line {row.line}: values start before any row of column names; add a header, "
        "or name its line with --header-line."
    )


def _best_names(candidates: Sequence[Row], rows: Sequence[Row]) -> Row:
    """The first candidate, unless it is group names or a title above a better one."""
    seen = Counter(cell for row in rows for cell in enumerate(row.cells) if cell[1])
    lines, best = {row.line for row in rows}, candidates[0]
    for row in candidates[1:]:
        # Names are no blanks, and don't come again below unless the whole header does.
        again = sum(seen[cell] > 1 for cell in enumerate(row.cells))
        is_repeated = sum(other.cells == row.cells for other in rows) > 1
        if any(cell.lower() in MISSING for cell in row.cells) or (again and not is_repeated):
            continue
        more = len(set(row.cells) - {""}) - len(set(best.cells) - {""}) - (not best.cells[0])
        if not row.numeric and (more > 0 or (more == 0 and row.line - 1 not in lines)):
            best = row
    return best


def _are_numbered_names(row: Row) -> bool:
    """Whether a row's numbers rise in even steps, as years, bands and an array's columns do."""
    cells = [row.cells[at] for at in sorted(row.numeric)]
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 9 for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or steps == {1})


def clean_name(name: object) -> str:
    """A column's name on one line, without outer spaces."""
    text = (
        str(name)[: 10 * LONGEST_NAME]
        .encode(errors="replace")
        .decode()
        .replace("\0", "")
        .lstrip("\ufeff")
    )
    text = re.sub(r"\s*[\r\n]\s*|[\u00a0\u202f]", " ", unicodedata.normalize("NFC", text)).strip()
    return re.sub(f"^'(?={FORMULA})", "", text)


def column_names(written: Sequence[object], where: str, options: ReadOptions) -> list[str]:
    """A name for each column. `where` is the header's place, for a message."""
    check_size(where, 0, len(written))
    names = [usable_name(clean_name(name)) or f"unnamed_{at}" for at, name in enumerate(written)]
    taken, first, copies = set(names), dict[str, int](), dict[str, int]()
    for at, name in enumerate(names):
        if len(name) > LONGEST_NAME:
            raise InvalidInput(
                f"{where}: the name {shown(name)} is over {LONGEST_NAME} characters; shorten it."
            )
        if first.setdefault(name, at) == at:
            continue
        if not options.number_repeats:
            raise InvalidInput(
                f"{where}: columns {first[name] + 1} and {at + 1} are both named {name!r}; rename "
                "one, or use --number-repeats."
            )
        while names[at] in taken:
            copies[name] = copies.get(name, 1) + 1
            names[at] = f"{name}_{copies[name]}"
        taken.add(names[at])
    return names


def trim_table(cells: Cells, header: Row, head: Sequence[Row]) -> Cells:
    """Drop the rows and columns that hold no runs, and say so."""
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


def _text(column: pl.Series) -> pl.Series:
    return trimmed(column) if column.dtype == pl.String else column


def _drop_row(cells: Cells, row: int, reason: str) -> None:
    cells.drop(pl.int_range(cells.frame.height, eager=True) == row, reason)


def _drop_empty_rows(cells: Cells) -> None:
    empty = pl.repeat(True, cells.frame.height, eager=True)
    for column in sorted(cells.frame.get_columns(), key=lambda c: c.dtype == pl.String):
        empty &= _text(column).is_null()
        if not empty.any():
            return
    # Blank lines at the end are not worth a mention.
    end = 0 if empty.all() else (~empty).arg_true()[-1] + 1
    cells.frame = cells.frame.head(end)
    cells.drop(empty.head(end), "they are empty")


def _drop_repeated_headers(cells: Cells, written: dict[str, str]) -> None:
    names = {column: clean_name(name) for column, name in written.items() if name}
    columns = [cells.frame.get_column(column) for column in names]
    if not columns or any(column.dtype != pl.String for column in columns):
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
    if named and all(map(_UNIT.fullmatch, units)):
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
