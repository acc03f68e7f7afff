"""What NetLogo's BehaviorSpace exports: six lines about the experiment, and then its results."""

from collections.abc import Sequence

import polars as pl

from hotwash.errors import InvalidInput
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells
from hotwash.tables.header import Row

_RUN = "[run number]"
_STEP = "[step]"
# The header is line 7, and a spreadsheet may have put a few more above it.
_TOP_ROWS = 20
_ADVICE = "choose Table output in BehaviorSpace (--table when headless), and give that file"


def table_header(head: Sequence[Row], source: str) -> Row | None:
    """The header of a Table or Stats output. The other outputs have no row for each run."""
    for row in head[:_TOP_ROWS]:
        names = [cell.lower() for cell in row.cells]
        if names[:2] == ["[reporter]", _RUN]:
            raise InvalidInput(
                f"{source} is BehaviorSpace's Lists output, where a row is one reporter's list, "
                f"not a run; {_ADVICE}."
            )
        if names[:1] == [_RUN] and row.numeric and row.numeric == row.filled - {0}:
            raise InvalidInput(
                f"{source} is BehaviorSpace's Spreadsheet output, whose runs lie in columns; "
                f"{_ADVICE}."
            )
        if _STEP in names and (_RUN in names or _has_preamble(head)):
            return row
    return None


def options_for(header: Row, given: ReadOptions) -> ReadOptions:
    """A name may come twice, since an experiment often reports a variable that it also sets."""
    line = given.header_line or header.line
    return given.model_copy(update={"header_line": line, "number_repeats": True})


def tidied(cells: Cells) -> Cells:
    """The cells without the second pair of quotes that some releases put around a string."""
    cells.frame = cells.frame.with_columns(pl.col(pl.String).str.replace(r'(?s)^"(.*)"$', "$1"))
    if _RUN not in map(str.lower, cells.frame.columns):
        cells.notes.append("This is BehaviorSpace's Stats output, so a row sums up several runs.")
    return cells


def _has_preamble(head: Sequence[Row]) -> bool:
    return "".join(head[0].cells).startswith("BehaviorSpace results")
