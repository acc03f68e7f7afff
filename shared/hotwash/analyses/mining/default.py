"""The default method: cut at the median, and keep only the rules that pass a corrected test."""

from dataclasses import replace

import numpy as np

from hotwash.analyses.mining.items import Discretiser
from hotwash.analyses.mining.ranking import Associations
from hotwash.analyses.mining.rules import Rules
from hotwash.analyses.mining.search import Findings, RuleSearch, with_user_thresholds
from hotwash.errors import TooLarge
from hotwash.progress import Progress, stage
from hotwash.schemas.mining import MineParams, Thresholds
from hotwash.tables.selection import Selection

RARE_SUPPORT = 0.01
"""The support of the second search, for pairs: low enough for a column of a hundred categories."""
_RARE_LIFT = 1.2
"""What a confidence of 0.6 asks of a column in halves."""


def find_rules(selection: Selection, params: MineParams, progress: Progress) -> Findings:
    """The rules above the thresholds and, unless the user set those, the pairs that they hide.

    Args:
        selection: The rows and columns to read.
        params: The user's options.
        progress: Told how far the search has come.
    """
    thresholds = with_user_thresholds(_default_thresholds(params), params)
    discretiser = Discretiser(selection.table, thresholds.split, params.cuts)
    search = RuleSearch(selection, params, discretiser, _settings(selection, params))
    found = search.run(thresholds, thresholds.max_items, stage(progress, 0, 0.9))
    user_chose = params.consequent or params.min_support or params.min_confidence is not None
    if user_chose or thresholds.alpha is None or found.items.in_halves:
        return found
    loose = {"support": RARE_SUPPORT, "confidence": 0, "lift": max(thresholds.lift, _RARE_LIFT)}
    try:
        rare = search.run(thresholds.model_copy(update=loose), 2, stage(progress, 0.9, 1))
    except TooLarge:
        return found
    return _with_rare_pairs(found, rare, search)


def _default_thresholds(params: MineParams) -> Thresholds:
    # Two unrelated halves share 25% of the rows, with a confidence of 0.5. The support lies a
    # little below that and the confidence above. For thirds the figures are 11% and 0.33.
    in_thirds = params.split == "thirds"
    support = 0.1 if in_thirds else 0.2
    confidence = 0.45 if in_thirds else 0.6
    return Thresholds(
        support=support,
        # The cause of a rare event can make it ten times likelier and still seldom bring it about.
        confidence=0 if params.consequent else confidence,
        lift=0 if params.all_rules else 1,
        max_items=4,
        split="median",
        alpha=None if params.all_rules else params.alpha,
    )


def _settings(selection: Selection, params: MineParams) -> list[str]:
    """The columns among which a rule only restates how the experiment was designed.

    There are none if the user names a consequent, which every rule then holds, or wants all rules.
    """
    experiment = selection.structure.experiment
    if params.consequent or params.all_rules or experiment is None or not experiment.certain:
        return []
    return [name for name in selection.inputs if selection.roles.get(name) == "factor"]


def _with_rare_pairs(found: Findings, rare: Findings, search: RuleSearch) -> Findings:
    """Add the pairs on columns that no rule joins: blanks or many categories can hide any link.

    A pair's test is corrected for both of its directions, so two searches still fit within alpha.
    """
    is_joined = np.zeros((len(found.items.names),) * 2, dtype=np.bool_)
    is_joined[*Associations(found.rules, found.items).pairs.T] = True
    is_joined = is_joined | is_joined.T
    left = rare.items.columns[rare.rules.antecedents[:, 0]]
    right = rare.items.columns[rare.rules.consequents[:, 0]]
    pairs = rare.rules[np.flatnonzero(~is_joined[left, right])]
    if not len(pairs):
        return found
    # The second search numbered its items afresh, and they now follow those of the first.
    shift = len(found.items.texts)
    items = found.items.followed_by(rare.items)
    pairs = replace(
        pairs, antecedents=pairs.antecedents + shift, consequents=pairs.consequents + shift
    )
    found.counts.below_thresholds = len(pairs)
    found.counts.found += len(pairs)
    rules = Rules.joined([found.rules, pairs])
    return replace(found, items=items, test=search.test_of(items), rules=rules)
