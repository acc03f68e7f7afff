"""A table as items: conditions such as `range_km > 120`, each with the bitset of its rows."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import polars as pl

from hotwash.analyses.mining.splits import SPLITS
from hotwash.errors import InvalidInput, TooLarge, listed
from hotwash.learning.packing import pack
from hotwash.progress import Progress, silent
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray
from hotwash.schemas.features import fold_word
from hotwash.schemas.mining import Condition, MineParams, Split
from hotwash.tables.columnwise import each_column
from hotwash.tables.matrix import spelled_once
from hotwash.tables.selection import Selection
from hotwash.tables.table import Table
from hotwash.tables.words import numbered

Item = tuple[str, BoolArray]
"""A condition in words, and whether each row meets it."""
_Marks = tuple[set[float], list[float]]
"""A number's values, if it has at most two, or else its cut points."""

MOST_BYTES = 500_000_000
_MOST_ENDS = 50
_COMPARISONS: dict[str, Callable[[FloatArray, float], BoolArray]] = {
    "=": operator.eq,
    "!=": lambda values, other: (values < other) | (values > other),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Items:
    texts: list[str]
    columns: IntArray
    """Each item's position in `names`."""
    names: list[str]
    bits: Array
    counts: IntArray
    rows: int
    fixed: IntArray
    """The items that rules must end in."""

    @property
    def in_halves(self) -> bool:
        """Whether each column is two common items and no blank, so that support hides nothing."""
        columns = len(self.names)
        whole = len(self.texts) == 2 * columns and self.counts.sum() == self.rows * columns
        return bool(whole and self.counts.min() >= 0.4 * self.rows)

    def followed_by(self, other: "Items") -> "Items":
        return replace(
            self,
            texts=self.texts + other.texts,
            columns=np.concatenate([self.columns, other.columns]),
            bits=np.concatenate([self.bits, other.bits]),
            counts=np.concatenate([self.counts, other.counts]),
        )


@dataclass(frozen=True)
class Discretiser:
    table: Table
    split: Split
    cuts: Mapping[str, Sequence[float]]
    _coded: dict[str, tuple[list[str], IntArray]] = field(default_factory=dict)
    _marks: dict[str, _Marks] = field(default_factory=dict)

    def items(
        self, names: Sequence[str], fixed: Sequence[Condition], support: float, progress: Progress
    ) -> Items:
        """The fixed consequents, and every item common enough to be in a rule."""
        rows, names = self.table.frame.height, sorted(names)
        positions = {name: position for position, name in enumerate(names)}
        found: dict[tuple[int, str], tuple[Array, int]] = {}
        ends: list[tuple[int, str]] = []

        def add(name: str, candidates: Iterator[Item], least: float) -> list[tuple[int, str]]:
            keys = []
            for text, flags in candidates:
                if (count := int(np.count_nonzero(flags))) >= least:
                    keys.append((positions[name], text))
                    found[keys[-1]] = pack(flags), count
                # The search within each fixed consequent holds its own copy of the bitsets.
                if len(found) * (1 + len(ends)) * rows / 8 > MOST_BYTES:
                    raise TooLarge(
                        "The table has too many items to hold; raise min_support, fix fewer "
                        "consequents, or read fewer columns."
                    )
            return keys

        progress(0.0, "Cutting numbers into levels")
        each_column(self._study, names, rows)
        for end in fixed:
            ends += add(end.column, self._consequents(end), 1)
        least = least_count(support, min((found[key][1] for key in ends), default=rows))
        for done, name in enumerate(names):
            progress(done / len(names), "Cutting numbers into levels")
            add(name, self._levels(name, least), least)
        keys = sorted(found)
        return Items(
            texts=[text for _, text in keys],
            columns=np.array([column for column, _ in keys], dtype=np.int64),
            names=names,
            bits=np.array([found[key][0] for key in keys], np.uint64).reshape(-1, -(-rows // 64)),
            counts=np.array([found[key][1] for key in keys], dtype=np.int64),
            rows=rows,
            fixed=np.array(sorted({keys.index(key) for key in ends}), dtype=np.int64),
        )

    def _study(self, name: str) -> None:
        """Do the slow part of a column's levels, and keep it for a second search."""
        if self.table.type_of(name) != "number":
            self._words(name)
        elif name not in self._marks:
            self._marks[name] = self._find_marks(name)

    def _levels(self, name: str, least: int) -> Iterator[Item]:
        column = self.table.column(name)
        if self.table.type_of(name) == "number":
            yield from self._ranges(name, column)
        elif name in self.cuts:
            raise InvalidInput(f"Column {name!r} holds words, so it takes no cut points.")
        else:
            words, codes = self._words(name)
            for code in np.flatnonzero(np.bincount(codes)[: len(words)] >= least).tolist():
                yield f"{name} = {words[code]}", codes == code
        if column.has_nulls():
            yield self._blanks(name)

    def _ranges(self, name: str, column: pl.Series) -> Iterator[Item]:
        values, (only, cuts) = _numbers(column), self._marks[name]
        for value in only:
            yield f"{name} = {self._amount(name, value)}", values == value
        if only:
            return
        yield f"{name} <= {self._amount(name, cuts[0])}", values <= cuts[0]
        for start, end in pairwise(cuts):
            text = f"{self._amount(name, start)} < {name} <= {self._amount(name, end)}"
            yield text, (values > start) & (values <= end)
        yield f"{name} > {self._amount(name, cuts[-1])}", values > cuts[-1]

    def _find_marks(self, name: str) -> _Marks:
        column = self.table.column(name)
        present = np.sort(_numbers(column.drop_nulls() if column.has_nulls() else column))
        low, high = present[0], present[-1]
        two_values = present.searchsorted(high) <= present.searchsorted(low, "right")
        if two_values and name not in self.cuts:
            return {low, high}, []
        return set(), sorted(set(self.cuts.get(name) or SPLITS[self.split](present)))

    def _consequents(self, condition: Condition) -> Iterator[Item]:
        if condition.operator is None:
            name = condition.column
            if (
                self.table.type_of(name) != "number"
                and self.table.column(name).n_unique() > _MOST_ENDS
            ):
                raise InvalidInput(
                    f"Column {name!r} has more than {_MOST_ENDS} values; name the ones to explain, "
                    f"as in {name} = value."
                )
            yield from self._levels(name, 1)
            return
        text, flags = self._meeting(condition)
        if flags.all() or not flags.any():
            raise InvalidInput(
                f"The consequent {text} holds in {'every' if flags.all() else 'no'} row, so there "
                "is nothing to explain; choose another."
            )
        yield text, flags

    def _meeting(self, condition: Condition) -> Item:
        name, sign, value = condition
        if sign not in _COMPARISONS:
            return self._blanks(name)
        if self.table.type_of(name) != "number":
            words, codes = self._words(name)
            folded = [fold_word(word) for word in words]
            wanted = [word for word in (value, value.strip("'\"")) if fold_word(word) in folded]
            if sign not in ("=", "!=") or not wanted:
                raise InvalidInput(f"Write the consequent as {name} = one of {listed(words)}.")
            code = folded.index(fold_word(wanted[0]))
            return f"{name} {sign} {words[code]}", ((codes == code) == (sign == "=")) & (
                codes < len(words)
            )
        try:
            limit = float(value.removesuffix(self.table.units.get(name, "")))
        except ValueError:
            raise InvalidInput(
                f"Column {name!r} holds numbers; write the consequent like {name} > 5."
            ) from None
        flags = _COMPARISONS[sign](_numbers(self.table.column(name)), limit)
        return f"{name} {sign} {self._amount(name, limit)}", flags

    def _blanks(self, name: str) -> Item:
        return f"{name} is blank", self.table.column(name).is_null().to_numpy()

    def _words(self, name: str) -> tuple[list[str], IntArray]:
        """The column's words, and each row's position among them. A blank comes after the last."""
        if name not in self._coded:
            values, places = numbered(self.table.column(name))
            words = spelled_once(values)
            code_of = {word: code for code, word in enumerate(words)}
            codes = [*(code_of[fold_word(value)] for value in values), len(words)]
            small = np.array(codes, np.min_scalar_type(len(words)))
            self._coded[name] = list(words.values()), small.take(places)
        return self._coded[name]

    def _amount(self, name: str, value: float) -> str:
        number = repr(float(value) + 0.0).removesuffix(".0")
        return f"{number} {self.table.units.get(name, '')}".rstrip()


def check_options(selection: Selection, params: MineParams) -> None:
    """Refuse consequents and cut points that don't suit their columns, without a search."""
    conditions = params.conditions()
    named = {*params.cuts, *(condition.column for condition in conditions)}
    if named:
        Discretiser(selection.table, "median", params.cuts).items([*named], conditions, 1, silent)


def _numbers(column: pl.Series) -> FloatArray:
    return (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()


def least_count(support: float, rows: int) -> int:
    """The fewest rows whose share reaches `support`. The product alone can round past it."""
    count = max(1, math.ceil(support * rows) - 1)
    return count if count / rows >= support else count + 1
