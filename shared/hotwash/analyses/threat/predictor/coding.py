"""How a threat model turns a table's attributes into the columns that it computes with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit

from hotwash.jit import compiled
from hotwash.learning.kernels import Bound, inner_kernel
from hotwash.learning.model import require
from hotwash.schemas.arrays import Array, FloatArray

RAW, LOG, NINE_LEVELS, WORDS = range(4)


class Code(NamedTuple):
    """One coded column. A number is first held between `low` and `high`."""

    source: int
    """The matrix column that it reads."""
    kind: int = RAW
    low: float = -np.inf
    high: float = np.inf
    shift: float = 0.0
    """What `LOG` adds to a number, or where the levels of `WORDS` start."""
    fill: float = np.nan
    """The coded value of a blank."""


@dataclass(frozen=True, eq=False)
class Coding:
    codes: FloatArray
    """A `Code` in each row."""
    levels: FloatArray
    """The number that each word stands for, one `WORDS` column after another."""

    @classmethod
    def of(cls, codes: Sequence[Code], levels: Sequence[float] = ()) -> Self:
        table = np.array(codes, dtype=np.float64).reshape(-1, len(Code._fields))
        return cls(table, np.array(levels, dtype=np.float64))

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls.of([Code(source) for source in range(width)])

    def __call__(self, matrix: FloatArray) -> FloatArray:
        return self._bound(matrix)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def sources(self) -> FloatArray:
        return self.codes[:, 0]

    @cached_property
    def _bound(self) -> Bound:
        return Bound(_coded, int(self.sources.max(initial=-1)) + 1, self.packed)

    @property
    def packed(self) -> tuple[Array, ...]:
        return self.codes, self.levels

    def arrays(self) -> dict[str, Array]:
        return {"codes": self.codes, "levels": self.levels}

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int) -> Self:
        codes, levels = (arrays[name].astype(np.float64) for name in ("codes", "levels"))
        source, kind, low, high, shift, _ = codes.T
        words_fit = (low == 0) & (shift >= 0) & (shift + high < len(levels))
        fits = (source >= 0) & (source < width) & (low <= high) & ((kind != WORDS) | words_fit)
        require(codes.ndim == 2 and levels.ndim == 1 and fits.all(), "its coding is damaged")
        return cls(codes, levels)


@compiled
def _coded(matrix: Any, packed: Any) -> Any:
    return code_rows(matrix, packed)


@inner_kernel
def code_rows(matrix: Any, packed: Any) -> Any:
    codes, levels = packed
    coded = np.empty((len(matrix), len(codes)))
    for column in range(len(codes)):
        source, kind, low = np.uintp(codes[column, 0]), codes[column, 1], codes[column, 2]
        high, shift, fill = codes[column, 3], codes[column, 4], codes[column, 5]
        given, value = np.nan, fill
        for row in range(len(matrix)):
            # Along an explanation's path most values repeat, and a logarithm is slow.
            if matrix[row, source] != given:
                given = matrix[row, source]
                value = min(max(given, low), high)
                if not np.isfinite(given):
                    value = fill
                elif kind == LOG:
                    value = np.log(value + shift)
                elif kind == NINE_LEVELS:
                    value = nine_levels(value, low, high)
                elif kind == WORDS:
                    value = levels[int(shift + value)] if value == given else fill
            coded[row, column] = value
    return coded


@njit(inline="always")
def nine_levels(value: float, low: float, high: float) -> float:
    """The paper's coding of a number: nine equal steps, from 9 at `low` down to 1 at `high`."""
    return 9.0 - min(np.floor(9.0 * (value - low) / (high - low)), 8.0)
