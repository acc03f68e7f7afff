"""CSV and its relatives. Polars reads a regular file, and `csv` first straightens any other."""

import re
from collections import Counter
from itertools import islice

import polars as pl

from hotwash.schemas.limits import MOST_CELLS
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells, check_size
from hotwash.tables.formats.irregular import records, straightened
from hotwash.tables.formats.regular import count_lines, number_columns, parse, read_regular
from hotwash.tables.header import HEAD_ROWS, NUMBER, Row, find_header
from hotwash.tables.names import column_names
from hotwash.tables.trimming import trim_table

# On a tie the earlier wins, since a comma may be a decimal mark.
_SEPARATORS = "\t;,|"
_HEAD_BYTES = 2**20
_MOST_HEAD_LINES = 20_000


def read_delimited(
    data: bytes, source: str, options: ReadOptions, as_typed: set[str], known: set[str]
) -> Cells:
    """`data` is UTF-8. The columns in `as_typed` stay text, whatever they hold."""
    separator = options.separator or _find_separator(data)
    head = _head(data, separator, options.header_line or 0, source)
    header = find_header(head, source, options, known)
    below = [row for row in head if row.line > header.line]
    # R writes no name above its row names.
    short = [len(row.cells) == len(header.cells) + 1 and row.cells[-1] for row in below]
    if separator in " \t" and len(short) > 1 and all(short):
        header = Row(header.line, ["", *header.cells])
    names = column_names(header.cells, f"{source}, line {header.line}", options)
    if len(data) * len(names) > MOST_CELLS:
        check_size(source, count_lines(data), len(names))

    def place(row: int) -> str:
        lines = (line for line, _ in records(data, separator, source) if line > header.line)
        return f"line {next(islice(lines, row, None), header.line + row + 1)}"

    cells = Cells(source, pl.DataFrame(), place, origin={"format": "csv", "separator": separator})
    numbers = number_columns(data, separator, names, below)
    numbers = {name: dtype for name, dtype in numbers.items() if name not in as_typed}
    frame = read_regular(data, separator, names, numbers, below[0].line - 1) if below else None
    comments: list[int] = []
    if frame is None:
        straight, comments = straightened(data, separator, header, head, source, options.pad_rows)
        frame = parse(straight, ",", names, numbers, 0)
    cells.frame = frame
    if comments:
        rows = pl.int_range(frame.height, eager=True)
        cells.drop(rows.is_in(comments), "they are comments or titles")
    cells.decimals = {column.name: "." for column in frame if column.dtype.is_float()}
    return trim_table(cells, header, head)


def _head(data: bytes, separator: str, header_line: int, source: str) -> list[Row]:
    """The first rows, with enough below any comments to tell what the table is like."""
    rows: list[Row] = []
    size, wanted = 0, HEAD_ROWS
    for line, record in records(data, separator, source):
        check_size(source, 0, len(record) - 1)
        rows.append(Row(line, list(map(str.strip, record))))
        size += len(record)
        wanted -= line > header_line and any(record) and not rows[-1].is_comment
        wide = size > 20_000 and wanted < HEAD_ROWS - 40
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
