"""The search that both methods run: from a selection to items, frequent itemsets and rules."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hotwash.analyses.mining.apriori import Apriori, SearchTooLarge
from hotwash.analyses.mining.items import Discretiser, Items, min_count_for
from hotwash.analyses.mining.levels import Level
from hotwash.analyses.mining.rules import RuleFilter, Rules
from hotwash.analyses.mining.significance import RuleTest
from hotwash.progress import Progress, stage
from hotwash.schemas.mining import MineParams, RuleCounts, Thresholds
from hotwash.tables.replicates import crossed_settings
from hotwash.tables.selection import Selection

MAX_LISTED_RULES = 200_000
"""The most that a report holds, which is also the highest `max_rules`."""
_MAX_FOUND_RULES = 5_000_000
"""Rules are held as arrays until they are ranked, and this many take about 250 MB."""
_ENOUGH_SCENARIOS = 30
"""Fewer can seldom pass a corrected test, however many replicates each has."""


@dataclass(frozen=True)
class Findings:
    """What a search found, before it is ranked and put into words."""

    items: Items
    test: RuleTest
    rules: Rules
    counts: RuleCounts
    thresholds: Thresholds
    searched_length: int
    """The length of the longest rules that the search could afford."""


def with_user_thresholds(defaults: Thresholds, params: MineParams) -> Thresholds:
    """A method's `defaults`, but for those that `params` sets."""
    given = {
        "support": params.min_support,
        "confidence": params.min_confidence,
        "lift": params.min_lift,
        "max_items": params.max_items,
        "split": params.split,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    return defaults.model_copy(update=changes)


@dataclass(frozen=True)
class RuleSearch:
    """A search of one table, which may be run under several thresholds."""

    selection: Selection
    """The rows and columns to read."""
    params: MineParams
    """The user's consequents and caps."""
    discretiser: Discretiser
    """Turns the columns into items."""
    settings: Sequence[str] = ()
    """Columns that the experiment set. A rule among these alone is left out."""

    def run(self, thresholds: Thresholds, longest: int, progress: Progress) -> Findings:
        """The rules that reach `thresholds`, of up to `longest` items, reporting to `progress`.

        A length that outgrows the cap is given up, unless the user asked for it.
        """
        params = self.params
        items = self.discretiser.items(
            self.selection.inputs, params.conditions(), thresholds.support, stage(progress, 0, 0.2)
        )
        test = self.test_of(items)
        max_rules = MAX_LISTED_RULES if params.all_rules else _MAX_FOUND_RULES
        rule_filter = RuleFilter(thresholds, test, max_rules, items.in_columns(self.settings))
        apriori = Apriori(params.max_itemsets)
        searches = list(_itemset_searches(apriori, rule_filter))
        searched_length = longest
        share = 0.75 / (longest - 1)
        for length in range(2, longest + 1):
            start = 0.2 + (length - 2) * share
            apriori.progress = stage(progress, start, start + share)
            counts_before = rule_filter.counts.model_copy()
            batches_before = len(rule_filter.kept)
            try:
                for add, level in [(add, next(levels, None)) for add, levels in searches]:
                    if level is not None:
                        apriori.progress(1, f"Testing rules of {length} items")
                        add(level)
            except SearchTooLarge:
                if length == 2 or params.max_items or params.all_rules:
                    raise
                rule_filter.counts = counts_before
                del rule_filter.kept[batches_before:]
                searched_length = length - 1
                break
        rules = Rules.joined(rule_filter.kept)
        return Findings(items, test, rules, rule_filter.counts, thresholds, searched_length)

    def test_of(self, items: Items) -> RuleTest:
        """The test for rules made of `items`, which allows for the table's replicates."""
        selection = self.selection
        groups = selection.groups
        if groups is None or groups.max() + 1 >= _ENOUGH_SCENARIOS:
            return RuleTest(items, groups)
        return RuleTest(items, groups, crossed_settings(selection.frame, selection.inputs, groups))


def _itemset_searches(
    apriori: Apriori, rule_filter: RuleFilter
) -> Iterator[tuple[Callable[[Level], None], Iterator[Level]]]:
    """Each run of Apriori, after what takes its levels. Its next level gives rules of two items.

    There is one run over all rows, or else one within the rows of each fixed consequent.
    """
    items = rule_filter.test.items
    support = rule_filter.thresholds.support
    if not len(items.fixed):
        levels = apriori.levels(items.bits, items.rows, min_count_for(support, items.rows))
        # Single items make no rules.
        next(levels, None)
        yield rule_filter.add_itemsets, levels
    for consequent in items.fixed:
        levels = apriori.levels(
            items.bits,
            items.rows,
            min_count_for(support, int(items.counts[consequent])),
            among=np.flatnonzero(items.columns != items.columns[consequent]),
            within=items.bits[consequent],
        )
        yield partial(rule_filter.add_antecedents, consequent=consequent), levels
