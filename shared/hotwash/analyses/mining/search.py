"""The whole search, from a selection to its rules, under the paper's limits or ours."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hotwash.analyses.mining.apriori import Explosion, Search
from hotwash.analyses.mining.items import Discretiser, Items, least_count
from hotwash.analyses.mining.levels import Level
from hotwash.analyses.mining.ranking import Associations
from hotwash.analyses.mining.rules import Rules, Sieve
from hotwash.analyses.mining.significance import RuleTest
from hotwash.errors import TooLarge
from hotwash.progress import Progress, stage
from hotwash.schemas.mining import MineParams, RuleCounts, Thresholds
from hotwash.tables.replicates import crossed_settings
from hotwash.tables.selection import Selection

MOST_LISTED_RULES = 200_000
_MOST_RULES = 5_000_000
_ENOUGH_SCENARIOS = 30
"""Fewer can seldom pass a corrected test, however many replicates each has."""
_RARE_SUPPORT = 0.01
_RARE_LIFT = 1.2
"""What a confidence of 0.6 asks of a column in halves."""


@dataclass(frozen=True)
class Findings:
    items: Items
    test: RuleTest
    rules: Rules
    counts: RuleCounts
    limits: Thresholds
    searched: int
    """The length of the longest rules that the search could afford."""


def paper_limits(params: MineParams) -> Thresholds:
    return Thresholds(
        support=0.6, confidence=0.6, lift=1.6, max_items=4, split="midrange", alpha=None
    )


def default_limits(params: MineParams) -> Thresholds:
    # A third of the rows can't reach the shares that half of them do.
    support, confidence = (0.1, 0.45) if params.split == "thirds" else (0.2, 0.6)
    return Thresholds(
        support=support,
        # The cause of a rare event can make it ten times likelier and still seldom bring it about.
        confidence=0 if params.consequent else confidence,
        lift=0 if params.all_rules else 1,
        max_items=4,
        split="median",
        alpha=None if params.all_rules else params.alpha,
    )


METHODS = {"default": default_limits, "paper": paper_limits}


def find_rules(selection: Selection, params: MineParams, progress: Progress) -> Findings:
    """The rules above the thresholds and, unless the user set those, the pairs that they hide."""
    limits = _limits(params)
    discretiser = Discretiser(selection.table, limits.split, params.cuts)
    search = partial(_search, selection, params, discretiser)
    found = search(limits, limits.max_items, stage(progress, 0, 0.9))
    chosen = params.consequent or params.min_support or params.min_confidence is not None
    if chosen or limits.alpha is None or found.items.in_halves:
        return found
    loose = {"support": _RARE_SUPPORT, "confidence": 0, "lift": max(limits.lift, _RARE_LIFT)}
    try:
        rare = search(limits.model_copy(update=loose), 2, stage(progress, 0.9, 1))
    except TooLarge:
        return found
    return _with_rare_pairs(found, rare, selection)


def _with_rare_pairs(found: Findings, rare: Findings, selection: Selection) -> Findings:
    """Add the pairs on columns that no rule joins: blanks or many values can hide any link.

    A pair's test is corrected for both of its directions, so two searches still fit within alpha.
    """
    items, pairs = found.items, rare.rules
    joined = np.zeros((len(items.names),) * 2, dtype=np.bool_)
    joined[*Associations(found.rules, items).pairs.T] = True
    ends = (rare.items.columns[side[:, 0]] for side in (pairs.antecedents, pairs.consequents))
    pairs = pairs[np.flatnonzero(~(joined | joined.T)[*ends])]
    if not len(pairs):
        return found
    shift, items = len(items.texts), items.followed_by(rare.items)
    pairs = replace(
        pairs, antecedents=pairs.antecedents + shift, consequents=pairs.consequents + shift
    )
    found.counts.below_thresholds = len(pairs)
    found.counts.found += len(pairs)
    rules = Rules.joined([found.rules, pairs])
    return replace(found, items=items, test=_test(items, selection), rules=rules)


def _test(items: Items, selection: Selection) -> RuleTest:
    groups = selection.groups
    if groups is None or groups.max() + 1 >= _ENOUGH_SCENARIOS:
        return RuleTest(items, groups)
    return RuleTest(items, groups, crossed_settings(selection.frame, selection.inputs, groups))


def _search(
    selection: Selection,
    params: MineParams,
    discretiser: Discretiser,
    limits: Thresholds,
    longest: int,
    progress: Progress,
) -> Findings:
    """Search length by length. A length that the user didn't ask for is given up at the cap."""
    items = discretiser.items(
        selection.inputs, params.conditions(), limits.support, stage(progress, 0, 0.2)
    )
    most = MOST_LISTED_RULES if params.all_rules else _MOST_RULES
    sieve = Sieve(limits, _test(items, selection), most)
    search = Search(params.max_itemsets)
    streams = list(_streams(search, sieve))
    searched = longest
    for length in range(2, longest + 1):
        share = 0.75 / (longest - 1)
        search.progress = stage(progress, 0.2 + (length - 2) * share, 0.2 + (length - 1) * share)
        counts, batches = sieve.counts.model_copy(), len(sieve.kept)
        try:
            for add, level in [(add, next(levels, None)) for add, levels in streams]:
                if level is not None:
                    search.progress(1, f"Testing rules of {length} items")
                    add(level)
        except Explosion:
            if length == 2 or params.max_items or params.all_rules:
                raise
            sieve.counts, sieve.kept, searched = counts, sieve.kept[:batches], length - 1
            break
    return Findings(items, sieve.test, Rules.joined(sieve.kept), sieve.counts, limits, searched)


def _limits(params: MineParams) -> Thresholds:
    given = {
        "support": params.min_support,
        "confidence": params.min_confidence,
        "lift": params.min_lift,
        "max_items": params.max_items,
        "split": params.split,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    return METHODS[params.method](params).model_copy(update=changes)


def _streams(
    search: Search, sieve: Sieve
) -> Iterator[tuple[Callable[[Level], None], Iterator[Level]]]:
    """Each run of Apriori, ready to give rules of two items, and what takes its itemsets."""
    items, support = sieve.test.items, sieve.limits.support
    if not len(items.fixed):
        levels = search.apriori(items.bits, items.rows, least_count(support, items.rows))
        next(levels, None)
        yield sieve.add_itemsets, levels
    for end in items.fixed:
        least = least_count(support, int(items.counts[end]))
        others = np.flatnonzero(items.columns != items.columns[end])
        levels = search.apriori(items.bits, items.rows, least, others, within=items.bits[end])
        yield partial(sieve.add_antecedents, consequent=end), levels
