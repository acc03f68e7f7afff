"""Rule bases: their rules, their JSON form, and the analysis that learns them."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hotwash.schemas.analysis import LearnParams, Needs, Report, option
from hotwash.schemas.base import Label, Schema
from hotwash.schemas.features import Feature, fold_word

MOST_RULES = 1000
NUMBER_OPS = ("<=", "<", ">=", ">")
WORD_OPS = ("in", "not in")
READING = (
    "The first rule whose conditions all hold decides. A blank meets only a condition that says "
    "blank. A word that the rules don't name fails each 'is' and meets each 'is not'."
)


class Condition(Schema):
    """A test of one column."""

    column: str
    op: Literal["<=", "<", ">=", ">", "in", "not in", "blank", "not blank"]
    value: float | list[str] | None = None
    """A cut point for a comparison, and words for `in` and `not in`."""
    or_blank: bool = False
    """Whether a blank meets the condition too."""

    @model_validator(mode="before")
    @classmethod
    def _list_words(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("op") in WORD_OPS and "value" in fields:
            words = fields["value"] if isinstance(fields["value"], list) else [fields["value"]]
            words = [fold_word(w) if isinstance(w, int | float) else w for w in words]
            return fields | {"value": words}
        return fields

    @model_validator(mode="after")
    def _value_suits_op(self) -> Self:
        if self.op in NUMBER_OPS:
            if not isinstance(self.value, float):
                raise ValueError(f"{self.op!r} needs a number as its value")
        elif self.op in WORD_OPS:
            if not self.words:
                raise ValueError(f"{self.op!r} needs a list of words as its value")
        elif self.value is not None or self.or_blank:
            raise ValueError(f"{self.op!r} takes no value and no or_blank")
        return self

    @property
    def words(self) -> list[str]:
        return self.value if isinstance(self.value, list) else []

    @property
    def cut(self) -> str:
        """The cut point, with every digit that it has."""
        return repr(self.value).removesuffix(".0")

    def text(self, unit: str | None = None) -> str:
        if self.op in NUMBER_OPS:
            test = " ".join(filter(None, [self.op, self.cut, unit and shown(unit)]))
        elif self.op in WORD_OPS:
            words = ", ".join(shown(word) for word in self.words)
            verb = "is" if self.op == "in" else "is not"
            test = f"{verb} one of {{{words}}}" if len(self.words) > 1 else f"{verb} {words}"
        else:
            test = f"is {self.op}"
        text = f"{shown(self.column)} {test}"
        return f"({text} or blank)" if self.or_blank else text

    def __str__(self) -> str:
        return self.text()


class Rule(Schema):
    """Gives its label to the rows that meet all its conditions and that no earlier rule decides."""

    conditions: list[Condition] = Field(max_length=200)
    """Empty in the last rule, which decides every row that is left."""
    label: Label
    support: int | None = Field(None, ge=0)
    """How many rows it decided when it was measured."""
    precision: float | None = Field(None, ge=0, le=1)
    """The share of those rows that have its label."""

    def premise(self, units: dict[str, str]) -> str:
        tests = (condition.text(units.get(condition.column)) for condition in self.conditions)
        return " and ".join(tests) or "otherwise"

    def __str__(self) -> str:
        return f"{self.premise({})} -> {shown(self.label)}"


def shown(word: Label) -> str:
    """A name or word on one line, quoted where it could be taken for part of the rule."""
    text = str(word)
    keywords = {"and", "or", "not", "is", "blank", "of", "otherwise"}
    plain = text == text.strip() and text.isprintable() and not set(text) & set(',{}"')
    if text and plain and not keywords & set(text.split()):
        return text
    return json.dumps(text, ensure_ascii=not text.replace("\n", "").isprintable())


class CoarseLayer(Schema):
    """The paper's trained Boltzmann machine, whose coarse class the rules read as a column."""

    column: str
    weights: list[list[float]]
    """From each visible unit to each hidden unit."""
    class_weights: list[list[float]]
    hidden_bias: list[float]
    class_bias: list[float]


class RuleFile(Schema):
    """A whole rule base, in the form that an analyst edits."""

    format: Literal[1] = 1
    target: str
    classes: list[Label] = Field(min_length=1, max_length=100)
    rules: list[Rule] = Field(min_length=1, max_length=MOST_RULES)
    columns: list[Feature]
    coarse: CoarseLayer | None = None
    measured: str | None = None
    """A digest of the rules that were measured. After an edit, their figures are dropped."""


class ClassifyParams(LearnParams):
    target: str
    """The column that holds each row's class."""
    class_weight: dict[str, Annotated[float, Field(gt=0, le=1e6)]] = Field(
        default_factory=dict,
        max_length=100,
        json_schema_extra=option("class-weight") | {"columns": False},
    )
    """How much a mistake on a class counts, such as High=5. Other classes count 1."""
    balanced: bool = False
    """Make each class count as much as any other, however few its rows."""
    max_rules: int = Field(MOST_RULES, ge=1, le=MOST_RULES)
    """The most rules, counting the last one, which has no conditions."""
    max_conditions: int = Field(5, ge=1, le=10)
    """The most conditions in one rule of the default method."""
    simplicity: float = Field(1.0, ge=0.1, le=100)
    """Scales what a condition must earn in the default method: 2 gives fewer rules, 0.5 more."""
    folds: int = Field(5, ge=2, le=20)
    """Cross-validation folds."""
    cap: float = Field(3.9, gt=0, le=100)
    """In the paper's method, the bound on the sigmoid's argument. 100 is a plain sigmoid."""
    impurity: Literal["gini", "entropy"] = "gini"
    """In the paper's method, what the tree's splits minimise."""

    @field_validator("class_weight", mode="before")
    @classmethod
    def _name_classes(cls, weights: Any) -> Any:
        return {str(k): v for k, v in weights.items()} if isinstance(weights, dict) else weights

    def needs(self) -> Needs:
        return Needs(
            targets=[self.target], learn_from=self.learn_from, target_type="class", min_rows=5
        )


class ClassResult(Schema):
    label: Label
    rows: int
    rules: int
    recall: float | None
    """The share of its held-out rows that were given this class."""
    precision: float | None
    """The share of the held-out rows given this class that have it."""


class FirstLayer(Schema):
    """How the paper's Boltzmann machine trained."""

    relevance: dict[str, float]
    """Each attribute's weight, from its correlation with the class."""
    errors: list[float]
    """The share of training rows with a wrong coarse class, as training went on."""


class ClassifyReport(Report):
    target: str
    rules: list[Rule]
    """In order, with their figures on the training rows."""
    conditions: int
    units: dict[str, str]
    accuracy: float
    """Cross-validated."""
    held_out_rows: int
    """The rows behind `accuracy`. In a large table, only the first folds are run."""
    majority_accuracy: float
    """The accuracy of always giving the commonest class."""
    boosted_accuracy: float
    """Boosted trees' accuracy on the same folds."""
    boosting_gain: float
    classes: list[ClassResult]
    confusion: list[list[int]]
    """Held-out rows by true class (rows) and given class (columns), in the order of `classes`."""
    first_layer: FirstLayer | None = None
