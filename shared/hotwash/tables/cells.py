"""What every format yields: named columns whose types are still to be settled."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from hotwash.errors import InvalidInput, TooLarge
from hotwash.schemas.columns import DecimalMark, LeftOut, RowsLeftOut
from hotwash.schemas.limits import MOST_CELLS, MOST_COLUMNS


@dataclass
class Cells:
    """A column is text as it was written, or has the type that its format gave it."""

    source: str
    """What a message calls the file."""
    frame: pl.DataFrame
    place: Callable[[int], str] = "row {}".format
    """Where one of the rows that were read is in the file, such as `line 7`."""
    kept: pl.Series | None = None
    """Which of the rows that were read are still in the frame, once any has been dropped."""
    typed: bool = False
    """Whether the format has types, so that its text is meant as text."""
    origin: dict[str, str] = field(default_factory=dict)
    decimals: dict[str, DecimalMark] = field(default_factory=dict)
    """The decimal mark of each column whose format has settled it."""
    units: dict[str, str] = field(default_factory=dict)
    columns_left_out: list[LeftOut] = field(default_factory=list)
    rows_left_out: list[RowsLeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def drop(self, rows: pl.Series, reason: str) -> None:
        if count := int(rows.sum()):
            kept = pl.int_range(len(rows), eager=True) if self.kept is None else self.kept
            self.frame, self.kept = self.frame.filter(~rows), kept.filter(~rows)
            self.rows_left_out.append(RowsLeftOut(count=count, reason=reason))

    def fault(self, row: int, column: str | None, problem: str) -> InvalidInput:
        place = self.place(row if self.kept is None else self.kept[row])
        named = "" if column is None else f", column {column!r}"
        return InvalidInput(f"{self.source}, {place}{named}: {problem}.")


def check_size(source: str, rows: int, width: int) -> None:
    if width > MOST_COLUMNS:
        raise TooLarge(f"{source} has over {MOST_COLUMNS:,} columns, the limit; leave some out.")
    if rows * width > MOST_CELLS:
        raise TooLarge(f"{source} has over {MOST_CELLS:,} cells, the limit; split it.")


def shown(value: object) -> str:
    """A cell as a message quotes it."""
    return repr(value[:40] + "…" if isinstance(value, str) and len(value) > 40 else value)
