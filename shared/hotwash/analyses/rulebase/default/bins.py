"""Each column as one byte a row, so that a condition is a set of bins.

bin         0        1                    2, 3, ...
a number    blank    its lowest values    higher values, in order
a category  blank    all other            one category each
"""

import math
from collections.abc import Sequence

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.learning.bins import equal_frequency_cuts
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray
from hotwash.schemas.rulebase import Condition

BLANK = 0
"""The bin of blanks."""
OTHER = 1
"""The bin of the categories that are unseen, or too rare to get their own."""
_MAX_EDGES = 254
"""A byte's 256 bins, less the two above. Each edge, a cut or a category, adds one bin."""
_MIN_COARSE_BINS = 16
"""A number gets √rows bins, which would leave a small table too few cuts to choose from."""


class Bins:
    """The binned columns, in the order of their names.

    Args:
        examples: The rows to bin.
        focus: Conditions from an earlier search. Bins are finer around their cuts.
    """

    def __init__(self, examples: Examples, focus: Sequence[Condition] = ()) -> None:
        self.features = [examples.features[column] for column in examples.by_name]
        self.is_category = np.array([feature.type == "category" for feature in self.features])
        self.codes = np.full((len(examples), len(self.features)), BLANK, dtype=np.uint8)
        """Each cell's bin."""
        self._edges: list[Array] = []
        """A number's top value in each bin but the last, or the code of each bin's category."""
        # Half of the bins follow the rows and half the classes, so a rare class has cuts near it.
        counts = examples.counts
        weights = 1 / len(examples) + 1 / (np.count_nonzero(counts) * counts[examples.truth])
        # Half of a byte's bins are kept back for the focus.
        coarse = int(np.clip(np.sqrt(len(examples)), _MIN_COARSE_BINS, _MAX_EDGES // 2))
        for index, feature in enumerate(self.features):
            values = examples.matrix[:, examples.by_name[index]]
            filled = ~np.isnan(values)
            if feature.type == "category":
                edges, codes = _bin_categories(values[filled], weights[filled])
            else:
                cuts = [c.value for c in focus if c.column == feature.name and c.value is not None]
                edges, codes = _bin_numbers(values[filled], weights[filled], coarse, np.array(cuts))
            self.codes[filled, index] = codes
            self._edges.append(edges)
        self.sizes: IntArray = np.array([len(edges) + 2 for edges in self._edges])
        """Each column's number of bins."""
        self.choices = int(np.where(self.is_category, self.sizes, self.sizes.clip(0, coarse)).sum())
        """About how many conditions there are to choose from."""

    def condition(self, index: int, mask: BoolArray) -> Condition:
        """What the bins in `mask` of column `index` stand for. A cut point is not yet rounded."""
        feature = self.features[index]
        edges = self._edges[index]
        inside = mask[1 : self.sizes[index]]
        if inside.all() or not inside.any():
            return Condition(column=feature.name, op="blank" if mask[BLANK] else "not blank")
        value: float | list[str]
        if feature.type == "category":
            op = "not in" if mask[OTHER] else "in"
            value = [feature.words[code] for code in edges[inside[1:] != mask[OTHER]]]
        else:
            op = "<=" if inside[0] else ">"
            value = float(edges[np.count_nonzero(inside == inside[0]) - 1])
        return Condition(column=feature.name, op=op, value=value, or_blank=bool(mask[BLANK]))


def _bin_numbers(
    values: FloatArray, weights: FloatArray, coarse: int, focus: FloatArray
) -> tuple[FloatArray, IntArray]:
    """The cuts, and each value's bin. The two bins beside each cut of `focus` are subdivided."""
    distinct, ranks = np.unique(values, return_inverse=True)
    every_cut = distinct[:-1]
    cuts = every_cut
    if len(distinct) > coarse:
        cuts = equal_frequency_cuts(distinct, coarse, np.bincount(ranks, weights))
        if len(focus):
            below_focus = np.searchsorted(cuts, focus)
            is_near = np.isin(np.searchsorted(cuts, every_cut), [below_focus, below_focus + 1])
            step = math.ceil(is_near.sum() / (_MAX_EDGES - coarse))
            cuts = np.union1d(cuts, every_cut[is_near][::step])
    return cuts, 1 + np.searchsorted(cuts, distinct)[ranks]


def _bin_categories(values: FloatArray, weights: FloatArray) -> tuple[Array, IntArray]:
    """The codes of the categories that get a bin, the heaviest, and each value's bin."""
    codes = values.astype(np.int64)
    totals = np.bincount(codes, weights)
    heaviest = np.argsort(-totals, kind="stable")[: min(_MAX_EDGES, np.count_nonzero(totals))]
    named = np.sort(heaviest)
    bin_of = np.full(len(totals), OTHER)
    bin_of[named] = OTHER + 1 + np.arange(len(named))
    return named, bin_of[codes]
