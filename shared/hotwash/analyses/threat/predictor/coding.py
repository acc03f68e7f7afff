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

# The kinds of code. Model files hold these numbers.
RAW = 0
LOG = 1
NINE_LEVELS = 2
ORDINAL = 3
"""Each category stands for a number, its level."""


class Code(NamedTuple):
    """One coded column. A number is first held between `low` and `high`."""

    source: int
    """The matrix column that it reads."""
    kind: int = RAW
    """`RAW`, `LOG`, `NINE_LEVELS` or `ORDINAL`."""
    low: float = -np.inf
    high: float = np.inf
    shift: float = 0.0
    """What `LOG` adds to a number, or where the levels of `ORDINAL` start."""
    fill: float = np.nan
    """The coded value of a blank."""


@dataclass(frozen=True, eq=False)
class Coding:
    """Call it on a table's matrix for the coded matrix, which has a column for each `Code`."""

    codes: FloatArray
    """A `Code` in each row."""
    levels: FloatArray
    """The number that each category stands for, one `ORDINAL` column after another."""

    @classmethod
    def of(cls, codes: Sequence[Code], levels: Sequence[float] = ()) -> Self:
        """The coding with these `codes`, whose ordinal ones point into `levels`."""
        table = np.array(codes, dtype=np.float64).reshape(-1, len(Code._fields))
        return cls(table, np.array(levels, dtype=np.float64))

    @classmethod
    def identity(cls, width: int) -> Self:
        """The coding that leaves a matrix of `width` columns as it is."""
        return cls.of([Code(source) for source in range(width)])

    def __call__(self, matrix: FloatArray) -> FloatArray:
        return self._bound(matrix)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def sources(self) -> FloatArray:
        """The column of the table's matrix that each coded column reads."""
        return self.codes[:, 0]

    @cached_property
    def _bound(self) -> Bound:
        return Bound(_coded, int(self.sources.max(initial=-1)) + 1, self.packed)

    @property
    def packed(self) -> tuple[Array, ...]:
        """The arrays that `code_rows` takes."""
        return self.codes, self.levels

    def arrays(self) -> dict[str, Array]:
        """What a model file holds of it."""
        return {"codes": self.codes, "levels": self.levels}

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int) -> Self:
        """Rebuild it from a file's `arrays`, for a matrix that has `width` columns."""
        codes = arrays["codes"].astype(np.float64)
        levels = arrays["levels"].astype(np.float64)
        source, kind, low, high, shift, _ = codes.T
        levels_fit = (low == 0) & (shift >= 0) & (shift + high < len(levels))
        fits = (source >= 0) & (source < width) & (low <= high) & ((kind != ORDINAL) | levels_fit)
        require(codes.ndim == 2 and levels.ndim == 1 and fits.all(), "its coding is damaged")
        return cls(codes, levels)


@compiled
def _coded(matrix: Any, packed: Any) -> Any:
    return code_rows(matrix, packed)


@inner_kernel
def code_rows(matrix: Any, packed: Any) -> Any:
    """The coded form of `matrix`, by the arrays of `Coding.packed`. Infinity counts as blank."""
    codes, levels = packed
    coded = np.empty((len(matrix), len(codes)))
    for column in range(len(codes)):
        source = np.uintp(codes[column, 0])
        kind = codes[column, 1]
        low = codes[column, 2]
        high = codes[column, 3]
        shift = codes[column, 4]
        fill = codes[column, 5]
        given = np.nan
        value = fill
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
                elif kind == ORDINAL:
                    value = levels[int(shift + value)] if value == given else fill
            coded[row, column] = value
    return coded


@njit(inline="always")
def nine_levels(value: float, low: float, high: float) -> float:
    """The paper's section 3.2: `value` in nine equal steps, from 9 at `low` to 1 at `high`."""
    return 9.0 - min(np.floor(9.0 * (value - low) / (high - low)), 8.0)
