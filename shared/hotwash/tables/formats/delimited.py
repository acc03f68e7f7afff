"""CSV and its relatives. Polars reads a regular file, and `csv` first straightens any other."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hotwash.errors import InvalidInput, TooLarge
from hotwash.schemas.limits import MOST_CELLS
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells, check_size
from hotwash.tables.layout import HEAD_ROWS, NUMBER, Row, column_names, find_header, trim_table

# On a tie the earlier wins, since a comma may be a decimal mark.
_SEPARATORS = "\t;,|"
_HEAD_BYTES = 2**20
_SCAN_BYTES = 2**17
_INTEGER = re.compile(r"-?[1-9][0-9]{0,17}|0")
_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_SURELY_DECIMAL = re.compile(r"\.(\d\d?|\d{4,})$|^-?0\.|[eE]")
_LONGEST_ROW = 2**24
_MOST_HEAD_LINES = 20_000


def read_delimited(data: bytes, source: str, options: ReadOptions, as_typed: set[str]) -> Cells:
    """`data` is UTF-8. The columns in `as_typed` stay text, whatever they hold."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
    separator = options.separator or _find_separator(data)
    head = _head(data, separator, options.header_line or 0, source)
    header = find_header(head, source, options)
    below = [row for row in head if row.line > header.line]
    # R writes no name above its row names.
    short = [len(row.cells) == len(header.cells) + 1 and row.cells[-1] for row in below]
    if separator in " \t" and len(short) > 1 and all(short):
        header = Row(header.line, ["", *header.cells])
    names = column_names(header.cells, f"{source}, line {header.line}", options)
    if len(data) * len(names) > MOST_CELLS:
        check_size(source, _count_lines(data), len(names))

    def place(row: int) -> str:
        records = (line for line, _ in _records(data, separator, source) if line > header.line)
        return f"line {next(islice(records, row, None), header.line + row + 1)}"

    cells = Cells(source, pl.DataFrame(), place, origin={"format": "csv", "separator": separator})
    numbers = _number_columns(data, separator, names, below)
    numbers = {name: dtype for name, dtype in numbers.items() if name not in as_typed}
    frame = _read_regular(data, separator, names, numbers, below[0].line - 1) if below else None
    comments: list[int] = []
    if frame is None:
        straight, comments = _straightened(data, separator, header, head, source, options.pad_rows)
        frame = _parse(straight, ",", names, numbers, 0)
    cells.frame = frame
    if comments:
        rows = pl.int_range(frame.height, eager=True)
        cells.drop(rows.is_in(comments), "they are comments or titles")
    cells.decimals = {column.name: "." for column in frame if column.dtype.is_float()}
    return trim_table(cells, header, head)


def _records(data: bytes, separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line on which it starts."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    line, in_record, ended = 0, False, False

    def lines() -> Iterator[str]:
        nonlocal line, in_record, ended
        for number, content in enumerate(iter(lambda: text.readline(_LONGEST_ROW), ""), start=1):
            if len(content) == _LONGEST_ROW:
                raise TooLarge(f"{source}, line {number}: a row holds at most 16 MB; shorten it.")
            if not in_record:
                line, in_record = number, True
                # A quote in a comment opens nothing.
                if content.startswith("#") and content.count('"') % 2:
                    content = content.replace('"', "'")
            yield content.strip() + "\n" if separator == " " else content
        ended = True

    try:
        for record in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if ended:
                raise csv.Error
            in_record = False
            yield line, record
    except csv.Error:
        raise InvalidInput(
            f"{source}, line {line}: a quote opens and never closes; close or remove it."
        ) from None


def _head(data: bytes, separator: str, header_line: int, source: str) -> list[Row]:
    """The first rows, with enough below any comments to tell what the table is like."""
    rows: list[Row] = []
    size, wanted = 0, HEAD_ROWS
    for line, record in _records(data, separator, source):
        check_size(source, 0, len(record) - 1)
        rows.append(Row(line, [cell.strip() for cell in record]))
        size += len(record)
        wanted -= line > header_line and any(record) and not rows[-1].is_comment
        wide = size > 100_000 and wanted < HEAD_ROWS - 20
        if not wanted or wide or len(rows) >= _MOST_HEAD_LINES or size > 2_000_000:
            break
    return rows


def _find_separator(data: bytes) -> str:
    """The separator that gives the most rows one width."""
    if declared := re.match(rb'"?sep=([\t;,|])"?\s', data):
        return declared[1].decode()
    lines = [line for line in data[:_HEAD_BYTES].splitlines() if line[:2] not in (b"# ", b"##")]
    lines = list(islice(filter(bytes.strip, lines), HEAD_ROWS))
    sample = re.sub(rb'"[^"]*"', b"x", b"\n".join(lines)).splitlines()
    best, most = ",", 0
    for separator in _SEPARATORS:
        widths = Counter(line.count(separator.encode()) for line in sample)
        agreeing = max((rows for width, rows in widths.items() if width), default=0)
        if agreeing > most and 2 * agreeing >= len(sample) - min(widths[0], len(sample) // 3):
            best, most = separator, agreeing
    if not most and len(sample) > 1:
        names, last = sample[0].split(), sample[-1].decode(errors="replace").split()
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in last)
        if len(names) > 1 and len(last) > 1 and 2 * numbers > len(last):
            return " "
    return best


def _number_columns(
    data: bytes, separator: str, names: Sequence[str], rows: Sequence[Row]
) -> dict[str, pl.DataType]:
    """The columns that polars can parse as it reads, going by their first rows."""
    dtypes: dict[str, pl.DataType] = {}
    columns = zip(*(row.cells for row in rows if len(row.cells) == len(names)), strict=True)
    for name, column in zip(names, columns, strict=False):
        cells = list(filter(None, column))
        if cells and all(map(_INTEGER.fullmatch, cells)):
            dtypes[name] = pl.Int64()
        elif all(map(_FLOAT.fullmatch, cells)) and any(map(_SURELY_DECIMAL.search, cells)):
            dtypes[name] = pl.Float64()
    if pl.Int64 in dtypes.values() and _may_hold_padded_codes(data, separator):
        return {name: dtype for name, dtype in dtypes.items() if dtype.is_float()}
    return dtypes


def _may_hold_padded_codes(data: bytes, separator: str) -> bool:
    """Whether a cell starts like 007, which polars would read as 7."""
    if separator == " " or (
        b" " in data and any(f"{c} ".encode() in data for c in f'{separator}\n"')
    ):
        return True
    for block in _blocks(data, overlap=2):
        opens = (block[:-2] == ord(separator)) | (block[:-2] == 10) | (block[:-2] == 34)
        if (opens & (block[1:-1] == 48) & (block[2:] - 48 < 10)).any():
            return True
    return False


def _count_lines(data: bytes) -> int:
    ends = b"\n\r" if b"\r" in data else b"\n"
    return max(sum(int(np.count_nonzero(block == end)) for block in _blocks(data)) for end in ends)


def _blocks(data: bytes, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Pieces that fit the processor's cache, where NumPy scans them fastest."""
    octets = np.frombuffer(data, np.uint8)
    return (octets[at : at + _SCAN_BYTES + overlap] for at in range(0, len(data), _SCAN_BYTES))


def _parse(
    data: bytes, separator: str, names: Sequence[str], numbers: dict[str, pl.DataType], skip: int
) -> pl.DataFrame:
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=skip,
            schema={f"{at}": numbers.get(name, pl.String) for at, name in enumerate(names)},
            missing_columns="insert",
            raise_if_empty=False,
        )
    except pl.exceptions.ComputeError:
        if not numbers:
            raise
        return _parse(data, separator, names, {}, skip)
    frame.columns = list(names)
    return frame


def _read_regular(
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
        frame = _parse(data, separator, names, numbers, skip)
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


def _straightened(
    data: bytes, separator: str, header: Row, head: Sequence[Row], source: str, pad: bool
) -> tuple[bytes, list[int]]:
    """The body as regular CSV. Comments stay as empty rows, and their places are listed."""
    width, out = len(header.cells), io.StringIO()
    named = max(header.filled, default=0) + 1
    write = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow
    titles = [row.cells for row in head if row.line < header.line]
    # A lone cell is a title if the header follows it, or a footnote if it stands apart at the end.
    lone, is_footnote, after_gap = None, False, False
    comments = []
    body = (item for item in _records(data, separator, source) if item[0] > header.line)
    for at, (line, record) in enumerate(body):
        if len(record) == width and not lone and not record[0].startswith(("# ", "##", "```")):
            after_gap = False
            write(record)
            continue
        row = Row(line, [cell.strip() for cell in record])
        if not any(row.cells) or row.is_comment or row.cells in titles:
            after_gap |= not any(row.cells)
            record = []
        elif lone and titles and row.cells == header.cells:
            lone, is_footnote, after_gap = None, False, False
        elif len(record) == 1 and ((width > 2 and after_gap) or (named > 1 and not pad)):
            is_footnote |= not lone and width > 2 and after_gap
            lone, record = lone or row, []
        elif lone or any(row.cells[width:]) or (len(record) < named and not pad):
            raise _ragged(lone or row, named, source)
        if not record and any(row.cells):
            comments.append(at)
        write([*record, *[""] * width][:width] if record else [])
    if lone and not is_footnote:
        raise _ragged(lone, named, source)
    return out.getvalue().encode(), comments


def _ragged(row: Row, width: int, source: str) -> InvalidInput:
    found = len(row.cells)
    fix = (
        "complete or remove it, or use --pad-rows"
        if found < width
        else "put quotes around a value that holds the separator, or use --separator or "
        "--header-line"
    )
    return InvalidInput(
        f"{source}, line {row.line}: the row has {found} value(s) and the header {width}; {fix}."
    )
