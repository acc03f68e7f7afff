"""The parameters of a run plan, and the factors that it varies."""

import math
import re
from typing import Any, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.analysis import ColumnNames, Scope
from hotwash.schemas.base import Schema

Level = int | float | str
_SCALES = {"lin": "linear", "logarithmic": "log", "log10": "log", "log2": "log", "ln": "log"}
# Numbers up to this survive a spreadsheet, and any program that reads them as floats.
_LARGEST_NUMBER = 10**15
_PLAIN_NUMBER = re.compile(r"[+-]?(?!0\d)(\d{1,15}(\.\d*)?|\.\d+)([eE][+-]?\d\d?)?")


class DesignParams(Schema):
    plan: Literal["space-filling", "focus"] = "space-filling"
    """Vary all factors at once in a Latin hypercube, or one at a time from the baseline."""
    scenarios: int | None = Field(None, ge=2, le=100_000)
    """How many scenarios fill the space. By default 10 for each factor, from 30 to 500."""
    replicates: int | None = Field(None, ge=1, le=10_000)
    """Runs of each scenario. By default 2 when filling the space, and 20 in a focus plan."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seed for the plan, and for the seeds of its runs."""
    first_run: int | None = Field(None, ge=1, le=_LARGEST_NUMBER)
    """The first run's number. By default 1, or the next after the report's runs."""
    first_scenario: int | None = Field(None, ge=1, le=_LARGEST_NUMBER)
    """The first scenario's number. By default 1, or the next after the report's scenarios."""
    ignore: ColumnNames = Field(default_factory=list)
    """Columns of the table of factors to leave out, such as notes."""

    @model_validator(mode="after")
    def _check_scenarios(self) -> Self:
        if self.plan == "focus" and self.scenarios is not None:
            raise ValueError("A focus plan has one scenario for each change; leave out scenarios")
        return self

    def following(self, scope: Scope) -> Self:
        """These parameters, numbering on from the runs that a report read unless they say where.

        Where the report knows no numbers, its table is taken to have been numbered from 1.
        """
        left_out = sum(rows.count for rows in scope.rows_left_out)
        last_run = scope.last_run
        if last_run is None:
            last_run = scope.rows + left_out
        last_scenario = scope.last_scenario
        if last_scenario is None:
            last_scenario = (scope.scenarios or scope.rows) + left_out

        firsts = {
            "first_run": self.first_run or max(last_run, 0) + 1,
            "first_scenario": self.first_scenario or max(last_scenario, 0) + 1,
        }
        for field, first in firsts.items():
            if first > _LARGEST_NUMBER:
                raise InvalidInput(
                    f"The report's ids end in {first - 1}, too large a number to go on from; "
                    f"choose one with --{field.replace('_', '-')}."
                )
        return self.model_copy(update=firsts)


class DesignFactor(Schema):
    """One row of the table of factors: a range or levels, and a baseline."""

    name: str = Field(min_length=1)
    low: float | None = Field(None, ge=-1e15, le=1e15)
    high: float | None = Field(None, ge=-1e15, le=1e15)
    step: float | None = Field(None, ge=1e-9)
    """A range takes only `low` plus multiples of this. Use 1 for a count."""
    scale: Literal["linear", "log"] = "linear"
    """On a log scale, each tenfold step through a range gets as many scenarios."""
    levels: list[int] | list[float] | list[str] = Field(
        default_factory=list, union_mode="left_to_right"
    )
    baseline: str | None = None
    """As written. By default the middle of the range on its scale, or the first level."""

    @field_validator("scale", mode="before")
    @classmethod
    def _name_scale(cls, scale: Any) -> Any:
        """A logarithm's base makes no difference to where values fall."""
        word = str(scale).lower()
        return _SCALES.get(word, word)

    @field_validator("levels", mode="wrap")
    @classmethod
    def _keep_codes(cls, levels: Any, convert: ValidatorFunctionWrapHandler) -> Any:
        """A simulator that expects `01` must not get 1."""
        words = [str(level) for level in levels]
        return convert(levels) if all(map(_PLAIN_NUMBER.fullmatch, words)) else words

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        ranged = (self.low, self.high, self.step) != (None, None, None)
        if self.levels and ranged:
            raise ValueError("give it either a range or levels, not both")
        if not self.levels and (self.low is None or self.high is None or self.low >= self.high):
            raise ValueError("give it a low that is below its high, or levels such as a|b|c")
        if self.scale == "log" and self.levels:
            raise ValueError("its levels are used as listed, so leave its scale blank")
        if self.scale == "log" and self.span[0] <= 0:
            raise ValueError("a log scale needs a low above 0")
        if self.step is not None and self.count < 2:
            raise ValueError("its step is longer than its range")
        if len(set(self.levels)) < len(self.levels):
            raise ValueError("its levels repeat")
        self.resting()
        return self

    @property
    def span(self) -> tuple[float, float]:
        return self.low or 0.0, self.high or 0.0

    @property
    def count(self) -> int:
        """How many values it can take, or 0 for a continuous range."""
        low, high = self.span
        # Rounding in the ends must not cost the last step.
        slack = 2 * math.ulp(max(abs(low), abs(high)))
        return int((high - low + slack) / self.step + 1e-9) + 1 if self.step else len(self.levels)

    def resting(self) -> Level:
        """Its value in the baseline."""
        low, high = self.span
        if self.baseline is None:
            return self.levels[0] if self.levels else self._middle()
        number = _number(self.baseline)
        for level in self.levels:
            if level in (self.baseline, number):
                return level
        # A spreadsheet keeps a lone TRUE as a Boolean, which is read as true.
        for level in self.levels:
            if str(level).casefold() == self.baseline.casefold():
                return level
        if self.levels or number is None or not low <= number <= high:
            allowed = f"one of {listed(self.levels)}" if self.levels else f"{low:g} to {high:g}"
            raise ValueError(f"its baseline is {self.baseline!r}, and must be {allowed}")
        return number

    def _middle(self) -> float:
        low, high = self.span
        if self.scale == "linear":
            return low + (self.count - 1) // 2 * self.step if self.step else (low + high) / 2
        geometric_mean = math.sqrt(low) * math.sqrt(high)
        if self.step:
            return low + round((geometric_mean - low) / self.step) * self.step
        # Twelve digits drop the rounding error, so that the middle of 0.0001 and 1 is 0.01.
        return min(max(float(f"{geometric_mean:.12g}"), low), high)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
