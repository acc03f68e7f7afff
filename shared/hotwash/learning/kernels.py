"""A Numba kernel, tied to one model's arrays so that a call costs well under a microsecond."""

from typing import Any

import numpy as np
from numba import from_dtype, njit, typeof, types

from hotwash.errors import InvalidInput
from hotwash.schemas.arrays import FloatArray

_SINGLE = np.dtype(np.float32)
_DOUBLE = np.dtype(np.float64)

inner_kernel = njit(error_model="numpy", no_cpython_wrapper=True)
"""Compiles a function that only other kernels call. Their disk cache holds it too.

Python must enter by a separate function. Once Numba has loaded a caller from its disk cache, a call
from Python reaches the caller's copy of the function, which fails as it returns an array.
"""


class Bound:
    """Calls `kernel(matrix, arrays)` on matrices of at least `width` columns.

    Numba works out every argument's type on every call, which takes longer than scoring a row.
    This does it once and then enters the compiled code directly. One compilation serves every
    memory layout, so no request ever waits for another. A matrix is converted to float64, unless
    it is float32 and `single` is set, which compiles the kernel for that type too.
    """

    def __init__(
        self, kernel: Any, width: int, arrays: tuple[Any, ...], single: bool = False
    ) -> None:
        self._dtypes = (_SINGLE, _DOUBLE) if single else (_DOUBLE,)
        self._kernel = kernel
        self._width = int(width)
        self._arrays = arrays
        self._entries: dict[np.dtype[Any], Any] = {}

    def __call__(self, matrix: FloatArray) -> Any:
        if matrix.ndim != 2 or matrix.shape[1] < self._width:
            raise InvalidInput(f"The model needs rows of {self._width} values.")
        entry = self._entries.get(matrix.dtype)
        if entry is None:
            if matrix.dtype not in self._dtypes:
                return self(matrix.astype(_DOUBLE))
            rows = types.Array(from_dtype(matrix.dtype), 2, "A", readonly=True, aligned=False)
            entry = self._kernel.compile((rows, typeof(self._arrays)))
            self._entries[matrix.dtype] = entry
        return entry(matrix, self._arrays)
