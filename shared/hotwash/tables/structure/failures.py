"""Runs that failed, which a simulator marks by writing a code in place of their results."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from hotwash.schemas.arrays import BoolArray
from hotwash.tables.structure.levels import as_numbers

# Rows of nines, the limits of integers, and the huge powers of ten that stand for infinity.
_CODE = re.compile(
    r"-9+(\.9+)?|9{3,}(\.9+)?|-?(3276[78]|65535|214748364[78]|4294967295)|"
    r"-?(1|9\.9+)e\+(09|[1-9]\d+)|-?[\d.]+e\+(3[0-9]|[4-9]\d|\d{3})"
)
# With fewer different measurements than this, the odd value may be one more level of a scale.
FEWEST_MEASUREMENTS = 5
# How far a value that is no known code must lie from the rest, in widths of the rest's range.
FAR_IN_SEVERAL_COLUMNS = 3
FAR_IN_ONE_COLUMN = 100


@dataclass(frozen=True)
class _Extreme:
    """A column's least or greatest value."""

    name: str
    value: float
    rows: BoolArray
    distance: float
    """From the nearest other value, in widths of the others' range."""
    varied: bool
    """Whether the other values are many enough to be measurements."""
    impossible: bool
    """Whether it is a lone negative value that does not continue the others' tail."""

    @property
    def is_usual_code(self) -> bool:
        return self.value == -1 or bool(_CODE.fullmatch(f"{self.value:.10g}"))

    @property
    def speaks_for_itself(self) -> bool:
        if not self.varied:
            return self.is_usual_code and abs(self.value) > 98 and self.distance > FAR_IN_ONE_COLUMN
        repeats = self.rows.sum() > 1
        if self.is_usual_code:
            stands_out = self.impossible or self.distance > 1
            return stands_out and bool(repeats or abs(self.value) > 98)
        return bool(repeats and self.distance > FAR_IN_ONE_COLUMN)


def find_codes(frame: pl.DataFrame, names: list[str]) -> dict[str, float]:
    """The failure code of each of these columns that has one."""
    numbers = frame.select(name for name in names if frame.schema[name].is_numeric())
    # A zero is a result, however far from the rest.
    ends = [(end.name, end.item()) for end in (*numbers.min(), *numbers.max()) if end.item()]
    together = defaultdict(list)
    for name, value in ends:
        if _could_be_typed(value) and (extreme := _judged(numbers[name], value)):
            together[value, extreme.rows.tobytes()].append(extreme)
    found = [
        extreme
        for extremes in together.values()
        if any(extreme.speaks_for_itself for extreme in extremes) or _agree(extremes)
        for extreme in extremes
    ]
    codes = {extreme.name: extreme.value for extreme in found}
    # A result that is worked out from a code is as far off, in the same runs.
    failures = {extreme.rows.tobytes() for extreme in found}
    for name, value in ends if found else []:
        extreme = None if name in codes else _judged(numbers[name], value)
        if extreme and extreme.distance > 1 and extreme.rows.tobytes() in failures:
            codes[name] = value
    return codes


def without_codes(frame: pl.DataFrame, codes: dict[str, float]) -> pl.DataFrame:
    return frame.with_columns(
        pl.when(pl.col(name) != code).then(pl.col(name)) for name, code in codes.items()
    )


def failed_rows(frame: pl.DataFrame, codes: dict[str, float]) -> BoolArray:
    failed = np.zeros(len(frame), dtype=bool)
    for name, code in codes.items():
        failed |= frame[name].eq_missing(code).to_numpy()
    return failed


def _agree(extremes: list[_Extreme]) -> bool:
    """Whether several results hold the same odd value in the same runs."""
    odd = [
        extreme
        for extreme in extremes
        if extreme.varied
        and (
            extreme.distance > FAR_IN_SEVERAL_COLUMNS
            or (extreme.is_usual_code and (extreme.value < 0 or extreme.distance > 0.1))
        )
    ]
    return len(odd) > 1 and bool(odd[0].is_usual_code or odd[0].rows.sum() > 1)


def _could_be_typed(value: float) -> bool:
    return float(f"{value:.4g}") == value or bool(_CODE.fullmatch(f"{value:.10g}"))


def _judged(column: pl.Series, value: float) -> _Extreme | None:
    values = column.cast(pl.Float64).to_numpy()
    rows = values == value
    rest = as_numbers(column)[~rows & ~np.isnan(values)]
    if not len(rest):
        return None
    least = float(rest.min())
    most = float(rest.max())
    gap = least - value if value < least else value - most
    distance = gap / (most - least) if most > least else 0.0
    lone_negative = value < 0 <= least
    if not lone_negative and distance < 0.1:
        return None
    # Whole numbers may run on below 0, and then each is rarer than the one before.
    is_tail = column.dtype.is_integer() and gap == 1 and rows.sum() <= (rest == least).sum()
    sample = rest[:: len(rest) // 1000 + 1]
    varied = len(np.unique(sample)) >= FEWEST_MEASUREMENTS
    return _Extreme(column.name, value, rows, distance, varied, lone_negative and not is_tail)
