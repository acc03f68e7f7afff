"""Stops at a sheet or text file that is not laid out with a run in each row."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from hotwash.errors import InvalidInput
from hotwash.schemas.features import MISSING
from hotwash.tables import durations, times
from hotwash.tables.cells import Cells, shown
from hotwash.tables.header import HEAD_ROWS, Row
from hotwash.tables.numbers import parse_numbers
from hotwash.tables.table import is_free_text
from hotwash.tables.words import trimmed, without

_RUN = r"(?:run|trial|sim|simulation|experiment|scenario|case)"
_NUMBERED_RUN = re.compile(rf"{_RUN}[ _#.-]*\d+", re.IGNORECASE)
_RUN_NUMBER = re.compile(rf"{_RUN}[ _.-]?(?:id|no|nr|number|#)?", re.IGNORECASE)
_FEWEST_RUNS = 3
# What may stand between values, the least usual within one value first.
_MARKS = "\t|;,:~^ "


def refuse_runs_in_columns(head: Sequence[Row], source: str) -> None:
    """Stop if a top row numbers runs, and each row below it names a different variable."""
    rows = [row for row in head if len(row.filled) >= _FEWEST_RUNS and not row.is_comment]
    if len(rows) < 3:
        return
    label, *runs = rows[0].cells
    runs = list(filter(None, runs))
    counts = _RUN_NUMBER.fullmatch(label) and all(map(str.isdecimal, runs))
    if len(runs) < _FEWEST_RUNS or not (counts or all(map(_NUMBERED_RUN.fullmatch, runs))):
        return
    names = [row.cells[0] for row in rows[1:]]
    # Rows called r1, r2 and r3 are runs or steps, however the columns are named.
    stems = {re.sub(r"\d+", "", name) for name in names}
    are_words = all(any(map(str.isalpha, name)) for name in names)
    if are_words and len(stems) > 1 and len(set(names)) == len(names):
        raise InvalidInput(
            f"{source} has its runs in columns, with {shown(names[0])} and {shown(names[1])} in "
            "rows; transpose it, to one row for each run."
        )


def refuse_one_column_of_text(cells: Cells, declared: Collection[str]) -> None:
    """Stop if the only column holds whole lines. One of words or numbers is a table too."""
    if cells.frame.width != 1:
        return
    column = cells.frame.to_series()
    if column.dtype != pl.String or column.name in declared:
        return
    text = without(trimmed(column.head(HEAD_ROWS)), MISSING).drop_nulls()
    marks = [mark for mark in _MARKS if 2 * text.str.contains(mark, literal=True).sum() > len(text)]
    if not marks or _are_single_values(text):
        return
    is_split_alike = any(mark in column.name for mark in marks)
    is_markup = text.str.contains(r"^<.*>$|^\S+ ?[:=] ?\S|^[-+.\d]+\W+[-+.\d]+\W").mean()
    if is_split_alike or is_markup == 1 or is_free_text(text.n_unique(), len(text)):
        raise InvalidInput(
            f"{cells.source} would be one column of text, such as {shown(text[0])}; "
            f"{_way_to_split(cells, text, marks)}."
        )


def _are_single_values(text: pl.Series) -> bool:
    """Whether the marks lie within numbers, dates or durations."""
    numbers = max(parse_numbers(text, decimal)[0].count() for decimal in (".", ","))
    return 2 * numbers > len(text) or times.mostly_times(text) or durations.mostly_durations(text)


def _way_to_split(cells: Cells, text: pl.Series, marks: Sequence[str]) -> str:
    if cells.origin.get("format") == "xlsx":
        return "split it with the spreadsheet's Text to Columns, or give the original file"
    for mark in marks:
        # An option is advised only if it gives every line as many values as there are names.
        between = " +" if mark == " " else pl.escape_regex(mark)
        counts = pl.concat([pl.Series([text.name]), text]).str.count_matches(between)
        is_even = counts.n_unique() == 1 and not text.name.endswith(mark)
        if is_even and mark != cells.origin.get("separator"):
            name = {" ": "space", "\t": "tab"}.get(mark, repr(mark))
            return f"use --separator {name} to split it"
    return "save it as CSV, with a header and one row for each run"
