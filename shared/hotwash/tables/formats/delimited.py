"""CSV and its relatives. Polars reads a regular file, and `csv` first straightens any other."""

from itertools import islice

import polars as pl

from hotwash.schemas.limits import MOST_CELLS
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells, check_size
from hotwash.tables.formats import behaviorspace, savetxt, write_table
from hotwash.tables.formats.irregular import records, straightened
from hotwash.tables.formats.regular import count_lines, number_columns, parse, read_regular
from hotwash.tables.formats.separators import find_separator, unwrapped
from hotwash.tables.header import HEAD_ROWS, Row, find_header
from hotwash.tables.layouts import refuse_one_column_of_text, refuse_runs_in_columns
from hotwash.tables.names import column_names
from hotwash.tables.trimming import trim_table

_MOST_HEAD_LINES = 20_000


def read_delimited(
    data: bytes, source: str, options: ReadOptions, as_typed: set[str], known: set[str]
) -> Cells:
    """`data` is UTF-8. The columns in `as_typed` stay text, whatever they hold."""
    notes = []
    if not options.separator and (inner := unwrapped(data)):
        data = inner
        notes.append("Each line was quoted whole, and was split into its values.")
    separator = options.separator or find_separator(data)
    data = write_table.standardised(data, separator)
    head = _head(data, separator, options.header_line or 0, source)
    if netlogo := behaviorspace.table_header(head, source):
        options = behaviorspace.options_for(netlogo, options)
    elif not options.header_line and not known:
        refuse_runs_in_columns(head, source)
    header = savetxt.commented_header(head, separator, source, options.header_line, known)
    header = header or find_header(head, source, options, known)
    below = [row for row in head if row.line > header.line]
    header = write_table.with_row_names(header, below, separator)
    names = column_names(header.cells, f"{source}, line {header.line}", options)
    if len(data) * len(names) > MOST_CELLS:
        check_size(source, count_lines(data), len(names))

    def place(row: int) -> str:
        lines = (line for line, _ in records(data, separator, source) if line > header.line)
        return f"line {next(islice(lines, row, None), header.line + row + 1)}"

    origin = {"format": "csv", "separator": separator}
    cells = Cells(source, pl.DataFrame(), place, origin=origin, notes=notes)
    numbers = number_columns(data, separator, names, below)
    if has_copies := not header.cells[0] and write_table.names_copies(below):
        as_typed = as_typed | {names[0]}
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
    cells = trim_table(cells, header, head)
    refuse_one_column_of_text(cells, known | set(options.types))
    if has_copies:
        cells.frame = cells.frame.cast({names[0]: pl.Categorical})
    return behaviorspace.tidied(cells) if netlogo else cells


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
