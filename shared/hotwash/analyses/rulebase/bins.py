"""Each column as one byte a row, so that a condition is a set of bins."""

from collections.abc import Sequence

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray
from hotwash.schemas.rulebase import Condition

BLANK, UNNAMED = 0, 1
"""The bin of blanks, and a category's bin for the words that are too rare to get their own."""
_MOST_BINS = 254


class Bins:
    """The columns are in the order of their names. Bins are finer around the cuts of `focus`."""

    def __init__(self, examples: Examples, focus: Sequence[Condition] = ()) -> None:
        self.features = [examples.features[column] for column in examples.by_name]
        self.is_category = np.array([feature.type == "category" for feature in self.features])
        self.codes = np.full((len(examples), len(self.features)), BLANK, dtype=np.uint8)
        self._values: list[Array] = []
        """A number's top value in each bin but the last, or the code of each bin's word."""
        # Half of the bins follow the rows and half the classes, so a rare class has cuts near it.
        counts = examples.counts
        mass = 1 / len(examples) + 1 / (np.count_nonzero(counts) * counts[examples.truth])
        coarse = int(np.clip(np.sqrt(len(examples)), 16, _MOST_BINS // 2))
        for index, feature in enumerate(self.features):
            values = examples.matrix[:, examples.by_name[index]]
            filled = ~np.isnan(values)
            if feature.type == "category":
                marks, codes = _bin_words(values[filled], mass[filled])
            else:
                cuts = [c.value for c in focus if c.column == feature.name and c.value is not None]
                marks, codes = _bin_numbers(values[filled], mass[filled], coarse, np.array(cuts))
            self.codes[filled, index] = codes
            self._values.append(marks)
        self.sizes: IntArray = np.array([len(marks) + 2 for marks in self._values])
        self.choices = int(np.where(self.is_category, self.sizes, self.sizes.clip(0, coarse)).sum())
        """About how many conditions there are to choose from."""

    def condition(self, index: int, mask: BoolArray) -> Condition:
        """The condition that a set of bins stands for. A cut point is not yet rounded."""
        feature, marks = self.features[index], self._values[index]
        inside = mask[1 : self.sizes[index]]
        if inside.all() or not inside.any():
            return Condition(column=feature.name, op="blank" if mask[BLANK] else "not blank")
        value: float | list[str]
        if feature.type == "category":
            op = "not in" if mask[UNNAMED] else "in"
            value = [feature.words[code] for code in marks[inside[1:] != mask[UNNAMED]]]
        else:
            op = "<=" if inside[0] else ">"
            value = float(marks[np.count_nonzero(inside == inside[0]) - 1])
        return Condition(column=feature.name, op=op, value=value, or_blank=bool(mask[BLANK]))


def _bin_numbers(
    values: FloatArray, mass: FloatArray, coarse: int, cuts: FloatArray
) -> tuple[FloatArray, IntArray]:
    distinct, ranks = np.unique(values, return_inverse=True)
    tops = np.arange(len(distinct) - 1)
    if len(distinct) > coarse:
        below = np.bincount(ranks, mass).cumsum()
        tops = np.searchsorted(below, below[-1] * np.arange(1, coarse) / coarse)
        # A value that fills a bin by itself gets a cut below it too, in place of the repeats.
        tops = np.union1d(tops, tops[1:][tops[1:] == tops[:-1]] - 1)
        tops = tops[(tops >= 0) & (tops < len(distinct) - 1)]
        if len(cuts):
            used = np.searchsorted(distinct[tops], cuts)
            bins = np.searchsorted(tops, np.arange(len(distinct) - 1))
            near = np.flatnonzero(np.isin(bins, [used, used + 1]))
            tops = np.union1d(tops, near[:: -(-len(near) // (_MOST_BINS - coarse))])
    return distinct[tops], 1 + np.searchsorted(tops, np.arange(len(distinct)))[ranks]


def _bin_words(values: FloatArray, mass: FloatArray) -> tuple[Array, IntArray]:
    words = values.astype(np.int64)
    masses = np.bincount(words, mass)
    named = np.sort(np.argsort(-masses, kind="stable")[: min(_MOST_BINS, np.count_nonzero(masses))])
    bins = np.full(len(masses), UNNAMED)
    bins[named] = np.arange(len(named)) + 2
    return named, bins[words]
