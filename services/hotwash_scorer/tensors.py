"""The Open Inference Protocol's tensors, as JSON lists or as bytes after the JSON."""

import math
import struct
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hotwash.errors import InvalidInput
from hotwash.schemas.inference import Datatype, Tensor
from hotwash_scorer.bodies import check_count

_DTYPES = {
    "BOOL": "?",
    **{f"FP{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"INT{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
}
_LENGTH = struct.Struct("<I")
"""The binary extension puts this length before each element of a BYTES tensor."""


def datatype_of(dtype: np.dtype[Any]) -> Datatype:
    """The protocol's type for an output of NumPy's `dtype`."""
    kinds: dict[str, Datatype] = {"f": "FP64", "i": "INT64", "u": "INT64", "b": "BOOL"}
    return kinds.get(dtype.kind, "BYTES")


def tensor_rows(
    inputs: Sequence[Tensor], binary: memoryview, fields: Container[str], size: int
) -> Iterator[list[Any]]:
    """Rows, `size` at a time, from `inputs` that have one tensor for each of the `fields`.

    Other tensors are skipped. `binary` is what follows the JSON: the binary tensors' data.
    """
    count = next(iter(inputs[0].shape), 0)
    check_count(count)
    columns: dict[str, list[Any]] = {}
    for tensor in inputs:
        if count < 1 or tensor.shape not in ([count], [count, 1]) or tensor.name in columns:
            raise InvalidInput(
                f"Input {tensor.name!r} has shape {tensor.shape}; send each field once, as its own "
                "input, and all with one shape: [rows] or [rows, 1]."
            )
        length = tensor.parameters.binary_data_size if tensor.parameters else None
        own = binary[: length or 0]
        binary = binary[length or 0 :]
        if tensor.name not in fields:
            continue
        if length is None:
            data = tensor.data or []
            values = [x[0] if type(x) is list and len(x) == 1 else x for x in data[: count + 1]]
        else:
            values = _unpack(tensor.datatype, own, count)
        if len(values) != count:
            raise InvalidInput(
                f"Input {tensor.name!r} must hold {count} values, as its shape says."
            )
        columns[tensor.name] = values
        # Other requests get a turn between one tensor and the next.
        yield []
    for start in range(0, count, size):
        rows = range(start, min(start + size, count))
        yield [{name: values[row] for name, values in columns.items()} for row in rows]


def _unpack(datatype: Datatype, data: memoryview, count: int) -> list[Any]:
    """The values, or none if the bytes don't hold `count` of them. NaN stands for null."""
    if datatype != "BYTES":
        dtype = np.dtype(_DTYPES[datatype])
        if len(data) != count * dtype.itemsize:
            return []
        return [None if math.isnan(x) else x for x in np.frombuffer(data, dtype).tolist()]
    words: list[str] = []
    end = 0
    while end + _LENGTH.size <= len(data) and len(words) < count:
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(data, end)[0]
        words.append(str(data[start:end], errors="replace"))
    return words if end == len(data) else []


def output_values(name: str, datatype: Datatype, results: Sequence[Mapping[str, Any]]) -> list[Any]:
    """The output `name` in each of `results`. A gap is NaN, empty or 0, as suits `datatype`."""
    values = [result.get(name) for result in results]
    if name == "warnings":
        return [" ".join(warnings or ()) for warnings in values]
    blank = {"FP64": math.nan, "BYTES": "", "BOOL": False}.get(datatype, 0)
    return [blank if value is None else value for value in values]


def pack(datatype: Datatype, values: list[Any]) -> bytes:
    """`values` as the data of a binary tensor of `datatype`."""
    if datatype != "BYTES":
        return np.array(values, _DTYPES[datatype]).tobytes()
    words = [str(value).encode() for value in values]
    return b"".join([_LENGTH.pack(len(word)) + word for word in words])
