"""What R's write.table writes: no name above the row names, and a backslash before a quote."""

import re
from collections.abc import Sequence

from hotwash.tables.header import Row

_QUOTED = rb'"(?:[^"\\]|\\.|"")*+"'
_FIRST_ROWS = 20


def standardised(data: bytes, separator: str) -> bytes:
    """A table with quoted names as R's write.csv has it, with an empty name and doubled quotes."""
    mark = separator.encode()
    header = re.match(rb"%s(?:%s%s)*+(?=\r?\n)" % (_QUOTED, re.escape(mark), _QUOTED), data)
    if header is None:
        return data
    has_row_names = _has_row_names(data, header[0], mark)
    if has_row_names:
        header_line = re.compile(rb"^(?=%s\r?$)" % re.escape(header[0]), re.MULTILINE)
        data = header_line.sub(lambda _: b'""' + mark, data)
    if has_row_names and mark == b" " and re.search(rb" (?: |\r?\n)", data):
        # R parts values by exactly one space, so a second one follows a blank.
        data = re.sub(rb"(%s)|(?<= )(?=[ \r\n])" % _QUOTED, lambda found: found[1] or b'""', data)
    return data.replace(b'\\"', b'""') if has_row_names or mark == b" " else data


def _has_row_names(data: bytes, header: bytes, mark: bytes) -> bool:
    """Whether the first rows each start with a quoted name, and then have a value for each name."""
    width = len(re.findall(_QUOTED, header))
    if width == 1 and mark != b" ":
        # Anywhere but in R's own layout, a lone name is more likely a title.
        return False
    value = rb'%s(?:%s|[^"\r\n%s]*+)' % (re.escape(mark), _QUOTED, re.escape(mark))
    row = rb"\r?\n%s(?:%s){%d}(?=[\r\n]|\Z)" % (_QUOTED, value, width)
    rows = re.compile(rb"(?:%s){1,%d}+\s*" % (row, _FIRST_ROWS)).match(data, len(header))
    if rows is None:
        return False
    lines = list(filter(bytes.strip, rows[0].splitlines()))
    # A short table ends, or has another appended with its own header.
    is_whole = rows.end() == len(data) or data.startswith(header, rows.end())
    # A separator at the end of every row is no further value.
    has_values = not all(line.endswith(mark) for line in lines)
    return has_values and (is_whole or len(lines) >= _FIRST_ROWS)


def with_row_names(header: Row, below: Sequence[Row], separator: str) -> Row:
    """The header with a place for row names, if every row has one more value than it has names."""
    if not below or any(len(row.cells) != len(header.cells) + 1 for row in below):
        return header
    # Between commas, the extra value could come from a number such as 1,200.
    is_spaced = separator in " \t" and len(below) > 1 and all(row.cells[-1] for row in below)
    counts_rows = all(row.cells[0] == f"{at}" and row.cells[-1] for at, row in enumerate(below, 1))
    is_counted = counts_rows and (separator in " \t" or len(below) > 2)
    return Row(header.line, ["", *header.cells]) if is_spaced or is_counted else header


def names_copies(rows: Sequence[Row]) -> bool:
    """Whether rows have names like `7` and `7.1`, which R gives to a row and its copy."""
    names = {row.cells[0] for row in rows if row.cells}
    copies = list(filter(None, (re.fullmatch(r"(\d+)\.[1-9]\d*", name) for name in names)))
    return bool(copies) and all(copy[1] in names for copy in copies)
