"""Association rules: what to search for, and what was found."""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from hotwash.schemas.analysis import AnalysisParams, ColumnNames, Needs, Report, option
from hotwash.schemas.base import Schema

Split = Literal["median", "midrange", "thirds"]
Cuts = Annotated[
    list[float],
    BeforeValidator(lambda value: [value] if isinstance(value, int | float) else value),
    Field(min_length=1, max_length=20),
]

MAX_ITEMSETS = 2_000_000

_CONDITION = re.compile(
    r'\s*(?:"(?P<quoted>[^"]+)"|(?P<column>.*?))\s*'
    r"(?:(?P<operator>[<>=!]=|<>|[<>=]|(?<=\s)is blank$)\s*(?P<value>.*?))?\s*",
    re.DOTALL,
)


class Condition(NamedTuple):
    """A consequent as the user wrote it. With no operator, it stands for each of its values."""

    column: str
    operator: str | None
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        parts = _CONDITION.fullmatch(text)
        assert parts is not None, "any text matches, as a column's name at least"
        operator = {"==": "=", "<>": "!="}.get(parts["operator"], parts["operator"])
        return cls(parts["quoted"] or parts["column"], operator, parts["value"] or "")


class ItemsetParams(Schema):
    """The options of `frequent_itemsets`."""

    min_support: float = Field(gt=0, le=1)
    max_items: int | None = Field(ge=1)
    max_itemsets: int = Field(ge=1, le=50_000_000)


class MineParams(AnalysisParams):
    consequent: ColumnNames = Field(default_factory=list, max_length=50)
    """Find only rules that end in this column, or in a condition such as "status = crashed" or
    "losses > 5". Support then counts within it."""
    min_support: float | None = Field(None, ge=1e-4, le=1)
    """The least share of rows that a rule must hold in: 0.2, or 0.6 for the paper's method."""
    min_confidence: float | None = Field(None, ge=0, le=1)
    """How often a rule must be right: 0.6, or any share when the consequent is fixed."""
    min_lift: float | None = Field(None, ge=0, le=1e6)
    """How many times likelier a rule must make its consequent: 1, or 1.6 for the paper's method."""
    max_items: int | None = Field(None, ge=2, le=12)
    """The most items in a rule, both sides together. Unset: 4, or fewer where 4 are too many."""
    split: Split | None = None
    """Where numbers are cut into levels: the median, or the midrange for the paper's method."""
    cuts: dict[str, Cuts] = Field(
        default_factory=dict, max_length=5000, json_schema_extra=option("cut")
    )
    """A column's own cut points, such as range_km=50,120."""
    alpha: float = Field(0.05, gt=0, le=0.5)
    """The greatest chance that a table of unrelated columns yields any rule."""
    all_rules: bool = False
    """List every rule above the thresholds, significant or not, new or not."""
    max_rules: int = Field(500, ge=1, le=200_000)
    """The most rules to list, unless all are asked for. The report counts the others."""
    max_itemsets: int = Field(MAX_ITEMSETS, ge=1, le=20_000_000)
    """The cap on the search: it stops at this many frequent itemsets."""

    @model_validator(mode="after")
    def _consequents_are_short(self) -> Self:
        if any(len(text) > 300 for text in self.consequent):
            raise ValueError("a consequent can be at most 300 characters long")
        return self

    def conditions(self) -> list[Condition]:
        return [Condition.parse(text) for text in self.consequent]

    def needs(self) -> Needs:
        named = [condition.column for condition in self.conditions()]
        return Needs(named_inputs=[*named, *self.cuts], min_inputs=2)


class Thresholds(Schema):
    """The limits that a search ran under."""

    support: float
    confidence: float
    lift: float
    max_items: int
    split: Split
    alpha: float | None
    """None when rules were not tested."""


class Rule(Schema):
    antecedent: list[str]
    consequent: list[str]
    support: float
    """The share of rows with both sides: of all rows, or of those with a fixed consequent."""
    confidence: float
    lift: float
    p_value: float
    """Fisher's exact test, corrected for every rule that could have been found."""
    rows: int
    """The number of rows with both sides."""

    def __str__(self) -> str:
        return f"{' and '.join(self.antecedent)} → {' and '.join(self.consequent)}"


class RuleCounts(Schema):
    """What became of the rules that support and confidence alone would have passed."""

    candidates: int = 0
    rejected_by_lift: int = 0
    rejected_by_test: int = 0
    rejected_as_restating: int = 0
    """One of its conditions adds nothing significant to the others."""
    rejected_as_design: int = 0
    """All of its columns are settings of a designed experiment."""
    below_thresholds: int = 0
    """Significant pairs that were added because blanks or many values made them rare."""
    found: int = 0


class Link(Schema):
    """Two columns that a rule joins."""

    one: str
    other: str
    strength: float
    """The correlation between the sides of the strongest such rule, over its conditions."""


class MineReport(Report):
    rules: list[Rule]
    """Each set of columns' strongest rule, the shortest first, and then the others."""
    associated_sets: list[list[str]]
    """Columns joined by a chain of rules, the largest set first."""
    links: list[Link]
    """Each column's strongest links."""
    counts: RuleCounts
    thresholds: Thresholds
    consequents: list[str] = Field(default_factory=list)
    """The items that rules had to end in."""
