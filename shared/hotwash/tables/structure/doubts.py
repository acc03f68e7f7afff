"""Columns on which the evidence points two ways, so that the user must say what they are."""

import numpy as np

from hotwash.tables.structure import vocabulary as words
from hotwash.tables.structure.vocabulary import named
from hotwash.tables.structure.weighing import PLANNED_ALONE, WIDE, Weighing

# A column with this rank correlation with a target would be selected, be it a setting or not.
GOES_WITH_THE_TARGET = 0.3
# Two columns whose own evidence differs by less than this, in nats, are equally like a setting.
AS_LIKELY = 1.0


def doubtful_columns(weighing: Weighing, settings: list[str]) -> list[str]:
    """For a table in which the columns' order says nothing."""
    targets = [name for name in weighing.hints.targets if name in weighing.columns]
    if weighing.hints.declared or len(weighing.names) > WIDE or not targets:
        return []
    responses = weighing.leading_terms(targets)
    plans = [weighing.columns[name] for name in named(weighing.names, words.PLAN)]
    doubtful = []
    for name, column in weighing.columns.items():
        terms = weighing.terms(name)
        matters = np.abs(terms.T @ responses).max() >= GOES_WITH_THE_TARGET * len(terms)
        if not matters or name in targets or any(plan.determines(column) for plan in plans):
            continue
        others = frozenset(settings) - {name}
        if (_may_be_a_result if name in settings else _may_be_a_setting)(weighing, name, others):
            doubtful.append(name)
    return doubtful


def _may_be_a_result(weighing: Weighing, name: str, others: frozenset[str]) -> bool:
    """Whether a setting follows from the others, and has too little to say that it was set."""
    column = weighing.columns[name]
    if column.is_typed:
        return False
    found = weighing.dependence(name, others)
    is_twin = found.explained > 0.99 and len(found.on) == 1
    is_plain = weighing.margins[name].planned < PLANNED_ALONE
    return is_twin or (is_plain and found.evidence > 1 and found.direct)


def _may_be_a_setting(weighing: Weighing, name: str, settings: frozenset[str]) -> bool:
    """Whether a result follows from just one setting, which looks no more like one than it does."""
    causes = weighing.dependence(name, settings).on
    if len(causes) != 1:
        return False
    own, other = (weighing.margins[n].evidence + weighing.hinted[n] for n in (name, *causes))
    return own > other - AS_LIKELY
