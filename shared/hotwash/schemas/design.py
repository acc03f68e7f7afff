"""The parameters of a run plan, and the factors that it varies."""

import math
import re
from typing import Any, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from hotwash.errors import listed
from hotwash.schemas.base import Schema

Level = int | float | str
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

    @model_validator(mode="after")
    def _check_scenarios(self) -> Self:
        if self.plan == "focus" and self.scenarios is not None:
            raise ValueError("A focus plan has one scenario for each change; leave out scenarios")
        return self


class DesignFactor(Schema):
    """One row of the table of factors: a range or levels, and a baseline."""

    name: str = Field(min_length=1)
    low: float | None = Field(None, ge=-1e15, le=1e15)
    high: float | None = Field(None, ge=-1e15, le=1e15)
    step: float | None = Field(None, ge=1e-9)
    """A range takes only `low` plus multiples of this. Use 1 for a count."""
    levels: list[int] | list[float] | list[str] = Field(
        default_factory=list, union_mode="left_to_right"
    )
    baseline: str | None = None
    """As written. By default the middle of the range, or the first level."""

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
            middle = low + (self.count - 1) // 2 * self.step if self.step else (low + high) / 2
            return self.levels[0] if self.levels else middle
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


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
