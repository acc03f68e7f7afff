"""Delimited text that polars can read as it stands, parsing its plain numbers on the way."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hotwash.tables import versions
from hotwash.tables.header import Row
from hotwash.tables.trimming import empty_rows

_SCAN_BYTES = 2**17
_BLANK = "NA"
# Each of these matches a column's cells, one to a line, so that a wide table costs few calls.
_INTEGERS = re.compile(r"(?:(?:-?[1-9][0-9]{0,17}|0)\n)+")
_FLOATS = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?\n)+")
_SURELY_DECIMAL = re.compile(r"\.(\d\d?|\d{4,})$|^-?0\.|[eE]", re.MULTILINE)
_VERSIONS = re.compile(rf"(?=(?s:.*)\.\d\n)(?:{versions.SHAPE}\n)+")


def number_columns(
    data: bytes, separator: str, names: Sequence[str], rows: Sequence[Row]
) -> dict[str, pl.DataType]:
    """The columns that polars can parse as it reads, going by their first rows."""
    integers, floats, like_versions = list[str](), list[str](), list[str]()
    columns = zip(*(row.cells for row in rows if len(row.cells) == len(names)), strict=True)
    for name, column in zip(names, columns, strict=False):
        cells = "".join([f"{cell}\n" for cell in column if cell not in ("", _BLANK)])
        if _INTEGERS.fullmatch(cells):
            integers.append(name)
        elif versions.is_named(name):
            continue
        elif _FLOATS.fullmatch(cells) and _SURELY_DECIMAL.search(cells):
            (like_versions if _VERSIONS.fullmatch(cells) else floats).append(name)
    if like_versions and not _may_hold_tenths(data):
        floats += like_versions
    if integers and _may_hold_padded_codes(data, separator):
        integers = []
    return dict.fromkeys(integers, pl.Int64()) | dict.fromkeys(floats, pl.Float64())


def parse(
    data: bytes, separator: str, names: Sequence[str], numbers: dict[str, pl.DataType], skip: int
) -> pl.DataFrame:
    # Looking for NA in each cell takes a third longer, so only a file that shows one pays for it.
    marked = numbers if _BLANK.encode() in data[: 8 * _SCAN_BYTES] else {}
    blanks = {f"{at}": _BLANK for at, name in enumerate(names) if name in marked}
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=skip,
            schema={f"{at}": numbers.get(name, pl.String) for at, name in enumerate(names)},
            null_values=blanks or None,
            missing_columns="insert",
            raise_if_empty=False,
        )
    except pl.exceptions.ComputeError:
        if not numbers:
            raise
        return parse(data, separator, names, {}, skip)
    # A run that is all NA must not pass for an empty line.
    if blanks and empty_rows(frame).any():
        return parse(data, separator, names, {}, skip)
    frame.columns = list(names)
    return frame


def read_regular(
    data: bytes, separator: str, names: Sequence[str], numbers: dict[str, pl.DataType], skip: int
) -> pl.DataFrame | None:
    """The rows, if each has one value for each name and its quotes are where they belong."""
    mark, has_quotes = separator.encode(), b'"' in data
    if separator == " " or (has_quotes and mark + b' "' in data):
        return None
    start = 0
    for _ in range(skip):
        start = data.find(b"\n", start) + 1
    if not start or (b"\r" in data and data.count(b"\r") != data.count(b"\r\n")):
        return None
    try:
        frame = parse(data, separator, names, numbers, skip)
    except pl.exceptions.PolarsError:
        return None
    words = [column for column in frame if column.dtype == pl.String]
    first = frame.to_series()
    if first.dtype == pl.String and first.str.contains("^(#[ #]|```)").any():
        return None
    if has_quotes and any(column.str.contains('^ +"').any() for column in words):
        return None
    if frame.to_series(-1).has_nulls():
        # Polars fills a short row with blanks, so count whether any separator is missing.
        inside = sum(
            c.str.count_matches(separator, literal=True).sum() for c in words if has_quotes
        )
        blank_lines = max(0, data[-100:].count(b"\n", len(data[-100:].rstrip(b"\r\n"))) - 1)
        if data.count(mark, start) - inside != (frame.height - blank_lines) * (len(names) - 1):
            return None
    return frame


def _may_hold_padded_codes(data: bytes, separator: str) -> bool:
    """Whether a cell starts like 007, which polars would read as 7."""
    if separator == " ":
        return True
    for block in _blocks(data, overlap=2):
        before, first, second = block[:-2], block[1:-1], block[2:]
        opens = (before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))
        padded = (first == ord(" ")) | ((first == ord("0")) & _are_digits(second))
        if (opens & padded).any():
            return True
    return False


def _may_hold_tenths(data: bytes) -> bool:
    """Whether a cell ends like 1.10, which polars would read as 1.1."""
    for block in _blocks(data, overlap=3):
        tenths = (block[:-3] == ord(".")) & (block[1:-2] == ord("1")) & (block[2:-1] == ord("0"))
        if (tenths & ~_are_digits(block[3:])).any():
            return True
    return data.endswith(b".10")


def _are_digits(octets: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return octets - ord("0") < 10


def count_lines(data: bytes) -> int:
    ends = b"\n\r" if b"\r" in data else b"\n"
    return max(sum(int(np.count_nonzero(block == end)) for block in _blocks(data)) for end in ends)


def _blocks(data: bytes, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Pieces that fit the processor's cache, where NumPy scans them fastest."""
    octets = np.frombuffer(data, np.uint8)
    return (octets[at : at + _SCAN_BYTES + overlap] for at in range(0, len(data), _SCAN_BYTES))
