"""A scikit-learn classifier whose model is a list of rules."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin

from hotwash.analyses.rulebase.fitting import examples_of, fit
from hotwash.analyses.rulebase.model import RuleBase
from hotwash.analyses.rulebase.predictor.forms import to_json, to_text
from hotwash.analyses.rulebase.predictor.sql import to_sql
from hotwash.api.estimator import Estimator
from hotwash.schemas.arrays import Array, IntArray
from hotwash.schemas.rulebase import ClassifyParams, Rule
from hotwash.tables.selection import Selection


class RuleClassifier(ClassifierMixin, Estimator[RuleBase]):
    """An ordered list of rules: the first whose conditions all hold decides a row.

        rules = hotwash.RuleClassifier(max_rules=8).fit(units, "level")
        print(rules.to_text())

    Args:
        method: "default" searches for a short list. "paper" is Wang's IDC: a Boltzmann machine,
            and a rule for each path of an ID3 tree.
        class_weight: How much a mistake on each class counts, 1 unless given. "balanced" makes
            each class count as much as any other.
        max_rules: The most rules, counting the last, which has no conditions. Unset, 1,000.
        max_conditions: The most conditions in one rule of the default method. Unset, 5.
        simplicity: Scales what a condition must earn in the default method: 2 gives fewer rules,
            and 0.5 more. Unset, 1.
        seed: Seeds the sampling of a large table, and the Boltzmann machine.

    Attributes:
        rules_: The rules in order, each with its conditions, label, support and precision.
        classes_: The classes that were seen in training.
    """

    rules_: list[Rule]
    classes_: Array

    def __init__(
        self,
        method: Literal["default", "paper"] = "default",
        *,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        simplicity: float | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.class_weight = class_weight
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.simplicity = simplicity
        self.seed = seed

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        """Learn the rules.

        Args:
            X: The inputs: a file's path, a data frame or an array.
            y: Each row's class, or the name of the column of `X` that holds it.
            **options: Other fields of `ClassifyParams`, such as `ignore` or `where`.
        """
        if self.class_weight == "balanced":
            options = {"balanced": True, "class_weight": {}} | options
        selection, params = self._select(X, y, ClassifyParams, **options)
        return self._adopt(fit(examples_of(selection, params), params).base, selection)

    def predict(self, X: Any) -> Array:
        """The class of each row of `X`."""
        return self._model().outputs(self._matrix(X))["label"]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on `X`, in which each row counts for its `sample_weight`.

        `y` is the true classes, or names their column. Rows in which that is blank are left out.
        """
        return float(super().score(*self._answered(X, y, sample_weight, "class")))

    def predict_rule(self, X: Any) -> IntArray:
        """The number of the rule that decides each row of `X`. Rule 1 is `rules_[0]`."""
        return self._model().outputs(self._matrix(X))["rule"]

    def to_text(self) -> str:
        """The rules as numbered sentences."""
        return to_text(self._model())

    def to_json(self) -> str:
        """The rule base in a form that can be edited, and that `hotwash.load` reads back."""
        return to_json(self._model())

    def to_sql(self, rule_numbers: bool = False) -> str:
        """A `CASE` expression for the label or, with `rule_numbers`, for the rule that fires."""
        return to_sql(self._model(), rule_numbers)

    def _adopt(self, model: RuleBase, selection: Selection | None = None) -> Self:
        self.rules_ = model.rules
        self.classes_ = np.array(model.classes)
        return super()._adopt(model, selection)
