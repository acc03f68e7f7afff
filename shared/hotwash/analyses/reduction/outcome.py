"""What a reduction is asked, and what either method answers."""

from dataclasses import dataclass, field

from hotwash.analyses.reduction.formulas import Fit
from hotwash.analyses.reduction.indicators import Indicators
from hotwash.schemas.arrays import BoolArray
from hotwash.schemas.reduction import ReduceParams
from hotwash.tables.selection import Selection


@dataclass(frozen=True)
class Problem:
    selection: Selection
    params: ReduceParams
    indicators: Indicators
    protected: BoolArray
    derived: BoolArray
    """The parents that are only sums of their children."""


@dataclass(frozen=True)
class Outcome:
    kept: BoolArray
    formulas: list[Fit]
    """One for each dropped indicator."""
    threshold: float | None
    associated_sets: list[list[str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
