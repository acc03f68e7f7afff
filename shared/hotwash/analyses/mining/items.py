"""A table as items: conditions such as `range_km > 120`, each with the bitset of its rows."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from hotwash.analyses.mining.splits import cut_points
from hotwash.errors import InvalidInput, TooLarge, listed
from hotwash.learning.packing import pack, words_for
from hotwash.progress import Progress
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray
from hotwash.schemas.features import fold_word
from hotwash.schemas.mining import Condition, Split
from hotwash.tables.columnwise import each_column
from hotwash.tables.matrix import spelled_once
from hotwash.tables.table import Table
from hotwash.tables.words import numbered

Item = tuple[str, BoolArray]
"""A condition as text, and whether each row meets it."""

MAX_BITSET_BYTES = 500_000_000
"""Half of the 1 GB in which a million rows are meant to be mined."""
_MAX_CONSEQUENT_CATEGORIES = 50
"""Each category of a consequent's column takes a search of its own."""
_MIN_SHARE_OF_A_HALF = 0.4
"""Twice the default support, so that an item's link to either half of a column reaches it."""
_COMPARISONS: dict[str, Callable[[FloatArray, float], BoolArray]] = {
    "=": operator.eq,
    # Unlike `operator.ne`, this is false for a blank.
    "!=": lambda values, other: (values < other) | (values > other),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Items:
    """A table's items, in the order of their columns' names. An item's number is its position."""

    texts: list[str]
    """Each item as it is printed."""
    columns: IntArray
    """The position of each item's column in `names`."""
    names: list[str]
    """The columns that were read, sorted."""
    bits: Array
    """Each item's bitset of rows."""
    counts: IntArray
    """Each item's number of rows."""
    rows: int
    """The number of rows in the table."""
    fixed: IntArray
    """The fixed consequents: the items that rules must end in. If empty, any may."""

    @property
    def in_halves(self) -> bool:
        """Whether each column is two common items and no blank, so that support hides nothing."""
        columns = len(self.names)
        complete = len(self.texts) == 2 * columns and self.counts.sum() == self.rows * columns
        return bool(complete and self.counts.min() >= _MIN_SHARE_OF_A_HALF * self.rows)

    def in_columns(self, names: Sequence[str]) -> BoolArray:
        """Whether each item's column is one of `names`."""
        wanted = set(names)
        return np.array([name in wanted for name in self.names])[self.columns]

    def followed_by(self, other: "Items") -> "Items":
        """These items and then those of `other`, which come from the same columns."""
        return replace(
            self,
            texts=self.texts + other.texts,
            columns=np.concatenate([self.columns, other.columns]),
            bits=np.concatenate([self.bits, other.bits]),
            counts=np.concatenate([self.counts, other.counts]),
        )


class _NumberLevels(NamedTuple):
    """A column of at most two `values` has an item for each. Any other has `cuts` instead."""

    values: set[float]
    cuts: list[float]


@dataclass(frozen=True)
class Discretiser:
    """Turns columns into items. It keeps its cuts and codes, for a second search of the table."""

    table: Table
    """The rows to read."""
    split: Split
    """Where numbers are cut."""
    cuts: Mapping[str, Sequence[float]]
    """The columns that have cut points of their own."""
    _category_codes: dict[str, tuple[list[str], IntArray]] = field(default_factory=dict)
    _number_levels: dict[str, _NumberLevels] = field(default_factory=dict)

    def items(
        self, names: Sequence[str], fixed: Sequence[Condition], support: float, progress: Progress
    ) -> Items:
        """The fixed consequents, and every item common enough to be in a rule.

        Args:
            names: The columns to read.
            fixed: The consequents that the user asked for.
            support: The least share of the rows, or of those of the rarest fixed consequent.
            progress: Told after each column.
        """
        rows = self.table.frame.height
        names = sorted(names)
        positions = {name: position for position, name in enumerate(names)}
        # An item's key is its column's position and its text.
        bitsets: dict[tuple[int, str], Array] = {}
        counts: dict[tuple[int, str], int] = {}
        fixed_keys: list[tuple[int, str]] = []

        def add(name: str, candidates: Iterator[Item], min_count: int) -> list[tuple[int, str]]:
            added = []
            for text, flags in candidates:
                if (count := int(np.count_nonzero(flags))) >= min_count:
                    key = (positions[name], text)
                    bitsets[key] = pack(flags)
                    counts[key] = count
                    added.append(key)
                # The search within each fixed consequent holds its own copy of the bitsets.
                if len(bitsets) * (1 + len(fixed_keys)) * rows / 8 > MAX_BITSET_BYTES:
                    raise TooLarge(
                        "The table has too many items to hold; raise min_support, fix fewer "
                        "consequents, or read fewer columns."
                    )
            return added

        progress(0.0, "Cutting numbers into levels")
        each_column(self._prepare, names, rows)
        for condition in fixed:
            fixed_keys += add(condition.column, self._consequents(condition), 1)
        min_count = min_count_for(support, min((counts[key] for key in fixed_keys), default=rows))
        for done, name in enumerate(names):
            progress(done / len(names), "Cutting numbers into levels")
            add(name, self._column_items(name, min_count), min_count)
        keys = sorted(bitsets)
        return Items(
            texts=[text for _, text in keys],
            columns=np.array([column for column, _ in keys], dtype=np.int64),
            names=names,
            bits=np.array([bitsets[key] for key in keys], np.uint64).reshape(-1, words_for(rows)),
            counts=np.array([counts[key] for key in keys], dtype=np.int64),
            rows=rows,
            fixed=np.array(sorted({keys.index(key) for key in fixed_keys}), dtype=np.int64),
        )

    def _prepare(self, name: str) -> None:
        """Sort or encode a column. This is the slow part, which runs on several threads."""
        if self.table.type_of(name) != "number":
            self._categories(name)
        elif name not in self._number_levels:
            self._number_levels[name] = self._find_levels(name)

    def _column_items(self, name: str, min_count: int) -> Iterator[Item]:
        column = self.table.column(name)
        if self.table.type_of(name) == "number":
            yield from self._number_items(name, column)
        elif name in self.cuts:
            raise InvalidInput(f"Column {name!r} holds words, so it takes no cut points.")
        else:
            categories, codes = self._categories(name)
            counts = np.bincount(codes)[: len(categories)]
            for code in np.flatnonzero(counts >= min_count).tolist():
                yield f"{name} = {categories[code]}", codes == code
        if column.has_nulls():
            yield self._blank_item(name)

    def _number_items(self, name: str, column: pl.Series) -> Iterator[Item]:
        values = _as_floats(column)
        levels = self._number_levels[name]
        for value in levels.values:
            yield f"{name} = {self._with_unit(name, value)}", values == value
        if cuts := levels.cuts:
            yield f"{name} <= {self._with_unit(name, cuts[0])}", values <= cuts[0]
            for low, high in pairwise(cuts):
                text = f"{self._with_unit(name, low)} < {name} <= {self._with_unit(name, high)}"
                yield text, (values > low) & (values <= high)
            yield f"{name} > {self._with_unit(name, cuts[-1])}", values > cuts[-1]

    def _find_levels(self, name: str) -> _NumberLevels:
        if name in self.cuts:
            return _NumberLevels(set(), sorted(set(self.cuts[name])))
        column = self.table.column(name)
        ordered = np.sort(_as_floats(column.drop_nulls() if column.has_nulls() else column))
        lowest = ordered[0]
        highest = ordered[-1]
        if ordered.searchsorted(highest) <= ordered.searchsorted(lowest, "right"):
            return _NumberLevels({lowest, highest}, [])
        return _NumberLevels(set(), cut_points(ordered, self.split))

    def _consequents(self, condition: Condition) -> Iterator[Item]:
        name = condition.column
        if condition.operator is None:
            is_category = self.table.type_of(name) != "number"
            if is_category and self.table.column(name).n_unique() > _MAX_CONSEQUENT_CATEGORIES:
                raise InvalidInput(
                    f"Column {name!r} has more than {_MAX_CONSEQUENT_CATEGORIES} values; name the "
                    f"ones to explain, as in {name} = value."
                )
            yield from self._column_items(name, 1)
            return
        if condition.operator not in _COMPARISONS:
            text, flags = self._blank_item(name)
        elif self.table.type_of(name) == "number":
            text, flags = self._number_condition(name, condition.operator, condition.value)
        else:
            text, flags = self._category_condition(name, condition.operator, condition.value)
        if flags.all() or not flags.any():
            raise InvalidInput(
                f"The consequent {text} holds in {'every' if flags.all() else 'no'} row, so there "
                "is nothing to explain; choose another."
            )
        yield text, flags

    def _category_condition(self, name: str, sign: str, value: str) -> Item:
        categories, codes = self._categories(name)
        folded = [fold_word(category) for category in categories]
        spellings = [fold_word(value), fold_word(value.strip("'\""))]
        matches = [folded.index(spelling) for spelling in spellings if spelling in folded]
        if sign not in ("=", "!=") or not matches:
            raise InvalidInput(f"Write the consequent as {name} = one of {listed(categories)}.")
        code = matches[0]
        flags = codes == code if sign == "=" else (codes != code) & (codes < len(categories))
        return f"{name} {sign} {categories[code]}", flags

    def _number_condition(self, name: str, sign: str, value: str) -> Item:
        try:
            limit = float(value.removesuffix(self.table.units.get(name, "")))
        except ValueError:
            raise InvalidInput(
                f"Column {name!r} holds numbers; write the consequent like {name} > 5."
            ) from None
        flags = _COMPARISONS[sign](_as_floats(self.table.column(name)), limit)
        return f"{name} {sign} {self._with_unit(name, limit)}", flags

    def _blank_item(self, name: str) -> Item:
        return f"{name} is blank", self.table.column(name).is_null().to_numpy()

    def _categories(self, name: str) -> tuple[list[str], IntArray]:
        """The column's categories, and each row's position among them. A blank comes last."""
        if name not in self._category_codes:
            values, value_of_row = numbered(self.table.column(name))
            # Values that differ only in case or spacing are one category.
            spellings = spelled_once(values)
            code_of = {folded: code for code, folded in enumerate(spellings)}
            blank_code = len(spellings)
            codes = [*(code_of[fold_word(value)] for value in values), blank_code]
            narrow = np.array(codes, np.min_scalar_type(blank_code))
            self._category_codes[name] = (list(spellings.values()), narrow.take(value_of_row))
        return self._category_codes[name]

    def _with_unit(self, name: str, value: float) -> str:
        # Adding zero turns -0.0 into 0.0.
        number = repr(float(value) + 0.0).removesuffix(".0")
        return f"{number} {self.table.units.get(name, '')}".rstrip()


def _as_floats(column: pl.Series) -> FloatArray:
    return (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()


def min_count_for(support: float, rows: int) -> int:
    """The fewest of `rows` whose share reaches `support`. The product alone can round past it."""
    count = max(1, math.ceil(support * rows) - 1)
    return count if count / rows >= support else count + 1
