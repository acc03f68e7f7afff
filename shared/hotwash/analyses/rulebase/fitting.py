"""From a table's selected rows to a measured rule base, by either method."""

from collections.abc import Callable
from typing import NamedTuple

from hotwash.analyses.rulebase import default, paper
from hotwash.analyses.rulebase.examples import Examples, Learned, weighted_classes
from hotwash.analyses.rulebase.model import RuleBase
from hotwash.schemas.rulebase import ClassifyParams, FirstLayer, RuleFile
from hotwash.tables.selection import Selection

METHODS: dict[str, Callable[[Examples, ClassifyParams], Learned]] = {
    "default": default.learn,
    "paper": paper.learn,
}


class Fitted(NamedTuple):
    """A fitted model, with what its report needs."""

    base: RuleBase
    """With each rule's figures on the training rows."""
    first_layer: FirstLayer | None
    """How the Boltzmann machine trained, in the paper's method."""


def examples_of(selection: Selection, params: ClassifyParams) -> Examples:
    """The rows of `selection`, with the target and the class weights that `params` gives."""
    classes, truth, weights = weighted_classes(selection, params)
    return Examples(selection.features, selection.matrix, classes, truth, weights, selection.groups)


def fit(examples: Examples, params: ClassifyParams) -> Fitted:
    """Learn from `examples` by the method of `params`, and measure each rule on them."""
    learned = METHODS[params.method](examples, params)
    file = RuleFile(
        target=params.target,
        classes=examples.classes,
        rules=learned.rules,
        columns=examples.features,
        coarse=learned.coarse,
    )
    return Fitted(RuleBase(file).measured(examples.matrix, examples.truth), learned.first_layer)
