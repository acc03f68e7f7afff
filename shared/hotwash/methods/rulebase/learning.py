"""From a table's selected rows to a measured rule base, by either method."""

from collections.abc import Callable

import numpy as np

from hotwash.errors import InvalidInput, listed
from hotwash.methods.analysis import Progress, silent
from hotwash.methods.rulebase import idc, rulelist
from hotwash.methods.rulebase.examples import Examples, Learned
from hotwash.models.rulebase import RuleBase
from hotwash.schemas.features import fold_word
from hotwash.schemas.rulebase import ClassifyParams, FirstLayer, RuleFile
from hotwash.tables.selection import Selection
from hotwash.tables.targets import class_codes

METHODS: dict[str, Callable[[Examples, ClassifyParams, Progress], Learned]] = {
    "default": rulelist.learn,
    "paper": idc.learn,
}


def examples_of(selection: Selection, params: ClassifyParams) -> Examples:
    classes, truth = class_codes(selection.table.column(params.target))
    weights = 1 / np.bincount(truth) if params.balanced else np.ones(len(classes))
    for name, weight in params.class_weight.items():
        spellings = {fold_word(name), fold_word(name.removesuffix(".0"))}
        named = [fold_word(label) in spellings for label in classes]
        if not any(named):
            raise InvalidInput(
                f"There is no class {name!r} to weight; the classes are {listed(classes)}."
            )
        weights[named] *= weight
    return Examples(selection.features, selection.matrix, classes, truth, weights, selection.groups)


def fit(
    examples: Examples, params: ClassifyParams, progress: Progress = silent
) -> tuple[RuleBase, FirstLayer | None]:
    """The rule base, with each rule's figures on these rows, and how any first layer trained."""
    learned = METHODS[params.method](examples, params, progress)
    file = RuleFile(
        target=params.target,
        classes=examples.classes,
        rules=learned.rules,
        columns=examples.features,
        coarse=learned.coarse,
    )
    return RuleBase(file).measured(examples.matrix, examples.truth), learned.first_layer
