"""Cheng and You's association rules: the first half of their reduction of indicators.

1. A value is high above its column's (min + max) / 2, and low otherwise: `splits.midrange`.
2. Apriori finds the rules with enough support and confidence, and lift then removes the false
   ones: `apriori.Apriori.levels`, then `rules.confidence` and `rules.lift`.
3. Indicators that rules join form strongly associated sets: `ranking.Associations`.

`hotwash.analyses.reduction.paper` goes on from those sets.
"""

from hotwash.analyses.mining.items import Discretiser
from hotwash.analyses.mining.search import Findings, RuleSearch, with_user_thresholds
from hotwash.progress import Progress
from hotwash.schemas.mining import MineParams, Thresholds
from hotwash.tables.selection import Selection

THRESHOLDS = Thresholds(
    support=0.6, confidence=0.6, lift=1.6, max_items=4, split="midrange", alpha=None
)
"""Support, confidence and lift are the paper's, which tests no rule. The limit on a rule's items
is ours, and the midrange is our reading of its high and low."""


def find_rules(selection: Selection, params: MineParams, progress: Progress) -> Findings:
    """Steps 1 and 2 on `selection`, reporting to `progress`. `params` may change a threshold."""
    thresholds = with_user_thresholds(THRESHOLDS, params)
    discretiser = Discretiser(selection.table, thresholds.split, params.cuts)
    return RuleSearch(selection, params, discretiser).run(
        thresholds, thresholds.max_items, progress
    )
