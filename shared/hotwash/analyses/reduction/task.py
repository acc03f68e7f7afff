"""What a reduction is asked, and what either method answers."""

from dataclasses import dataclass, field

from hotwash.analyses.reduction.formulas import Formula
from hotwash.analyses.reduction.indicators import Indicators
from hotwash.schemas.arrays import BoolArray
from hotwash.schemas.reduction import ReduceParams
from hotwash.tables.selection import Selection


@dataclass(frozen=True)
class ReductionTask:
    """A method's input. Each flag is for one of `indicators.names`."""

    selection: Selection
    params: ReduceParams
    indicators: Indicators
    protected: BoolArray
    """The indicators that must be kept."""
    derived: BoolArray
    """The parents that are only sums of their children."""


@dataclass(frozen=True)
class Reduction:
    """A method's answer."""

    kept: BoolArray
    """Whether each indicator is kept."""
    formulas: list[Formula]
    """One for each dropped indicator."""
    threshold: float | None
    """The R² that every formula reaches. The paper's method promises none."""
    associated_sets: list[list[str]] = field(default_factory=list)
    """The sets within which the paper's method looked."""
    warnings: list[str] = field(default_factory=list)
