"""Each column as one byte a row, so that a condition is a set of bins."""

import numpy as np

from hotwash.methods.rulebase.examples import Examples
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray
from hotwash.schemas.rulebase import Condition

BLANK, UNNAMED = 0, 1
"""The bin of blanks, and a category's bin for the words that are too rare to get their own."""
_MOST_BINS = 254


class Bins:
    """The columns are in the order of their names."""

    def __init__(self, examples: Examples) -> None:
        self.columns = examples.by_name
        self.features = [examples.features[column] for column in self.columns]
        self.is_category = np.array([feature.type == "category" for feature in self.features])
        self.codes = np.empty((len(examples), len(self.columns)), dtype=np.uint8)
        self._values: list[Array] = []
        """A number's top value in each bin but the last, or the code of each bin's word."""
        # Half of the bins follow the rows and half the classes, so a rare class has cuts near it.
        counts = examples.counts
        mass = 1 / len(examples) + 1 / (np.count_nonzero(counts) * counts[examples.truth])
        most = int(np.clip(np.sqrt(len(examples)), 16, _MOST_BINS))
        for index, column in enumerate(self.columns):
            values = examples.matrix[:, column]
            filled = ~np.isnan(values)
            split = _bin_words if self.is_category[index] else _bin_numbers
            marks, codes = split(values[filled], mass[filled], most)
            self.codes[:, index] = BLANK
            self.codes[filled, index] = codes
            self._values.append(marks)
        self.sizes: IntArray = np.array([len(marks) + 2 for marks in self._values])
        self.choices = int(self.sizes.sum())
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


def _bin_numbers(values: FloatArray, mass: FloatArray, most: int) -> tuple[FloatArray, IntArray]:
    distinct, ranks = np.unique(values, return_inverse=True)
    tops = np.arange(len(distinct) - 1)
    if len(distinct) > most:
        below = np.bincount(ranks, mass).cumsum()
        tops = np.searchsorted(below, below[-1] * np.arange(1, most) / most)
        # A value that fills a bin by itself gets a cut below it too, in place of the repeats.
        tops = np.unique(np.concatenate([tops, tops[1:][tops[1:] == tops[:-1]] - 1]))
        tops = tops[(tops >= 0) & (tops < len(distinct) - 1)]
    return distinct[tops], 1 + np.searchsorted(tops, np.arange(len(distinct)))[ranks]


def _bin_words(values: FloatArray, mass: FloatArray, most: int) -> tuple[IntArray, IntArray]:
    words = values.astype(np.int64)
    masses = np.bincount(words, mass)
    named = np.sort(np.argsort(-masses, kind="stable")[: min(_MOST_BINS, np.count_nonzero(masses))])
    bins = np.full(len(masses), UNNAMED)
    bins[named] = np.arange(len(named)) + 2
    return named, bins[words]
