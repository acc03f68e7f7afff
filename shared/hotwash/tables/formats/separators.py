"""Finds the character between a text file's values."""

import re
from collections import Counter
from itertools import islice

from hotwash.tables.header import HEAD_ROWS, NUMBER

# On a tie the earlier wins, since a comma may be a decimal mark.
_SEPARATORS = "\t;,|"
_HEAD_BYTES = 2**20
# Excel's own declaration, or the fifth line of a BehaviorSpace file, which may have few rows.
_DECLARED = re.compile(
    rb'"?sep=([\t;,|])"?\s|"?BehaviorSpace (?:[^\r\n]*[\r\n]+){1,5}"?min-pxcor"?([\t;,|])'
)
# What R writes, whose numbers may have decimal commas.
_QUOTED_NAMES = re.compile(rb'"[^"\n]*"(?:(?: +"[^"\n]*")+ *$|\n"[^"\n]*" [^\s,;|])', re.MULTILINE)
_WHOLE_LINE = re.compile(rb'^"((?:[^"\r\n]|"")*+)"[,;]*(?=\r?$)', re.MULTILINE)
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]".encode())


def find_separator(data: bytes) -> str:
    """The separator that gives the most rows one width."""
    if declared := _DECLARED.match(data):
        return (declared[1] or declared[2]).decode()
    lines = _first_lines(data)
    if _QUOTED_NAMES.match(b"\n".join(lines[:2])):
        return " "
    sample = re.sub(rb'"[^"]*"', b"x", b"\n".join(lines)).splitlines()
    best, most = ",", 0
    for separator in _SEPARATORS:
        widths = Counter(line.count(separator.encode()) for line in sample)
        agreeing = max((rows for width, rows in widths.items() if width), default=0)
        if agreeing > most and 2 * agreeing >= len(sample) - min(widths[0], len(sample) // 3):
            best, most = separator, agreeing
    if not most and _are_spaced([line.decode(errors="replace").split() for line in sample]):
        return " "
    return best


def unwrapped(data: bytes) -> bytes | None:
    """The lines without their outer quotes, if each is quoted whole.

    A spreadsheet that expects another separator puts each line in one cell, and saves it so.
    """
    lines = _first_lines(data)
    inner = (_WHOLE_LINE.fullmatch(line) for line in lines)
    wrapped = [bool(match and _ANY_SEPARATOR.search(match[1])) for match in inner]
    # Under a plain name, quoted lines are one column of text with commas in it.
    if 2 * sum(wrapped) < max(len(lines), 3) or not (wrapped[0] or b"BehaviorSpace" in lines[0]):
        return None
    return _WHOLE_LINE.sub(lambda match: match[1].replace(b'""', b'"'), data)


def _first_lines(data: bytes) -> list[bytes]:
    lines = (line for line in data[:_HEAD_BYTES].splitlines() if line[:2] not in (b"# ", b"##"))
    return list(islice(filter(bytes.strip, lines), HEAD_ROWS))


def _are_spaced(rows: list[list[str]]) -> bool:
    """Whether spaces part values, and not the words of one column, as in `12 km`."""
    if not rows:
        return False
    first, last = rows[0], rows[-1]
    numbers = sum(bool(NUMBER.fullmatch(cell)) or cell.lower() == "nan" for cell in last)
    if len(last) > 1 and 2 * numbers > len(last):
        # A lone name stands above spaced thousands or a date, unless it is a list or a row's name.
        is_listed = len(first[0].split(",")) == len(last)
        return len(first) > 1 or is_listed or (len(last) == 2 and last[0] == f"{len(rows) - 1}")
    is_even = {len(row) for row in rows[1:]} == {len(last)} and len(last) - len(first) in (0, 1)
    return is_even and len(last) > 2 and any(map(NUMBER.fullmatch, rows[1] + last))
