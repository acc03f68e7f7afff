"""Indicator reduction: what may be dropped, and what was."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hotwash.schemas.analysis import AnalysisParams, ColumnNames, Needs, Report, option
from hotwash.schemas.base import Schema

Amount = Annotated[float, Field(ge=0, le=1e12)]


class ReduceParams(AnalysisParams):
    threshold: float = Field(0.95, ge=0.5, le=1)
    """The R² with which the kept indicators must rebuild each dropped one."""
    protect: ColumnNames = Field(default_factory=list)
    """Indicators that must be kept, by name or wildcard."""
    costs: dict[str, Amount] = Field(
        default_factory=dict, max_length=5000, json_schema_extra=option("cost")
    )
    """What an indicator costs to collect, 1 unless given. The dear ones are dropped first."""
    hierarchy: dict[str, Annotated[ColumnNames, Field(min_length=1)]] = Field(
        default_factory=dict, max_length=1000, json_schema_extra=option("parent")
    )
    """A parent and its children, such as mobility=speed,range. A parent need not be a column."""
    weights: dict[str, Amount] = Field(
        default_factory=dict, max_length=5000, json_schema_extra=option("weight")
    )
    """An indicator's or parent's weight among its siblings, for the overall score."""
    min_support: float | None = Field(None, ge=1e-4, le=1)
    """For the paper's method: the support of the rules that form its sets, 0.6 unless given."""
    min_confidence: float | None = Field(None, ge=0, le=1)
    """For the paper's method: their confidence, 0.6 unless given."""
    min_lift: float | None = Field(None, ge=0, le=1e6)
    """For the paper's method: their lift, 1.6 unless given."""

    @model_validator(mode="after")
    def _hierarchy_has_no_loop(self) -> Self:
        try:
            TopologicalSorter(self.hierarchy).prepare()
        except CycleError as error:
            raise ValueError(f"{error.args[1][0]!r} is its own ancestor in the hierarchy") from None
        return self

    def leaves(self) -> list[str]:
        """The columns that the overall score adds up."""
        children = (child for children in self.hierarchy.values() for child in children)
        return sorted({*children, *self.weights} - {*self.hierarchy})

    def needs(self) -> Needs:
        protected = [name for name in self.protect if not {*name} & {*"*?["}]
        return Needs(
            inputs="outcomes",
            per_run=True,
            numbers_only=True,
            keep_constants=True,
            named_inputs=[*protected, *self.costs, *self.leaves()],
            min_inputs=2,
            spare_rows=2,
        )


class Dropped(Schema):
    name: str
    r2: float
    """R² given the kept indicators. In a table with blanks it is the formula's."""
    adjusted_r2: float
    """The same, less what so many terms explain by chance."""
    explained_by: list[str]
    """The few kept indicators that the formula uses, the most telling first."""
    formula: str
    formula_r2: float
    coefficients: list[float]
    """One for each of `explained_by`, in the columns' own units."""
    intercept: float
    rows: int
    """The rows with no blank in the formula, on which it was checked."""
    reason: Literal["constant", "copy", "derived", "exact", "explained"]


class Derived(Schema):
    """A parent that is only a weighted sum of its children."""

    name: str
    children: list[str]
    formula: str


class ScoreShift(Schema):
    """How the overall score changes when dropped indicators pass their weight on."""

    weights_before: dict[str, float]
    weights_after: dict[str, float]
    offset: float
    """The constant that the new score adds to its weighted sum."""
    rows: int
    """The rows with no blank in either score."""
    mean_change: float
    max_change: float
    rank_correlation: float
    mean_rank_change: float
    max_rank_change: float
    top_kept: float
    """The share of the best tenth of the runs that stays in it."""


class CorrelationMap(Schema):
    """Correlations, with related indicators side by side. A wide table shows only some."""

    names: list[str]
    values: list[list[float]]


class ReduceReport(Report):
    kept: list[str]
    dropped: list[Dropped]
    derived: list[Derived] = Field(default_factory=list)
    threshold: float | None
    """The promised R². The paper's method promises none."""
    associated_sets: list[list[str]] = Field(default_factory=list)
    """The sets within which the paper's method looked."""
    cost_saved: float | None = None
    score: ScoreShift | None = None
    correlations: CorrelationMap
