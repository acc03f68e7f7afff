"""From a table's selected rows to a measured rule base, by either method."""

from collections.abc import Callable

from hotwash.methods.analysis import Progress, silent
from hotwash.methods.rulebase import idc, rulelist
from hotwash.methods.rulebase.examples import Examples, Learned, weighted_classes
from hotwash.models.rulebase import RuleBase
from hotwash.schemas.rulebase import ClassifyParams, FirstLayer, RuleFile
from hotwash.tables.selection import Selection

METHODS: dict[str, Callable[[Examples, ClassifyParams, Progress], Learned]] = {
    "default": rulelist.learn,
    "paper": idc.learn,
}


def examples_of(selection: Selection, params: ClassifyParams) -> Examples:
    classes, truth, weights = weighted_classes(selection, params)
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
