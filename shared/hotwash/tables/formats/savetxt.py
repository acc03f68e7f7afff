"""A header that is a comment, as numpy.savetxt writes it.

NumPy takes the header as free text, so its names need not be parted as the values are.
"""

import re
from collections.abc import Collection, Sequence

from hotwash.errors import InvalidInput, counted
from hotwash.tables.header import Row, are_numbered_names
from hotwash.tables.trimming import UNIT

_MARKS = ("#", "%")
# Dakota's `%eval_id` is a name, so only a percent sign that stands alone is a mark.
_MARK = re.compile(r"#+|%+$")
_PUNCTUATION = r"\s*[,;\t]\s*"
_NOT_FINITE = ("nan", "-nan", "inf", "-inf")


def commented_header(
    head: Sequence[Row], separator: str, source: str, line: int | None, known: Collection[str]
) -> Row | None:
    """The names above the first numbers, unless they are an ordinary row. `line` says where."""
    rows = [row for row in head if any(row.cells)]
    starts = (at for at, row in enumerate(rows) if _numbers(row) and not _is_marked(row))
    start = next(starts, 0)
    if not start:
        return None
    above, first = rows[:start], rows[start]
    width = len(first.cells)
    if separator != " " and (width == 1 or _numbers(first) < width):
        return None
    if line is not None:
        above = [row for row in above if row.line == line]
    if not above or any(_is_ordinary(row, width, separator) for row in above):
        return None
    is_numbered = line is None and are_numbered_names(first, rows[start + 1 :])
    if is_numbered and separator != " ":
        return None
    split = (Row(row.line, _names(row, first, separator, known)) for row in above)
    fitting = [row for row in split if len(row.cells) == width]
    if fitting:
        return next(filter(_holds_names, reversed(fitting)), fitting[-1])
    if separator == " " and not is_numbered and all(map(_is_marked, above)):
        raise InvalidInput(
            f"{source}, line {above[-1].line}: this comment does not name the rows' "
            f"{counted(width, 'column')}; give each a name, with commas between the names."
        )
    return None


def _numbers(row: Row) -> int:
    return len(row.numeric) + sum(cell.lower() in _NOT_FINITE for cell in row.cells)


def _is_marked(row: Row) -> bool:
    return row.cells[0].startswith(_MARKS)


def _is_ordinary(row: Row, width: int, separator: str) -> bool:
    """Whether the row could be the header as it was split."""
    if separator != " ":
        return len(row.cells) > 1 and len(row.cells) >= width - 1
    is_list = len(re.split(_PUNCTUATION, " ".join(row.cells))) == width
    return not _is_marked(row) and not is_list and len(row.cells) >= width - 1


def _names(row: Row, first: Row, separator: str, known: Collection[str]) -> list[str]:
    """A name for each value of the `first` run, if the row can be split so."""
    width, lead = len(first.cells), row.cells[0]
    mark = _MARK.match(lead)
    bare = lead[mark.end() :].strip() if mark and lead not in known else lead
    cells = [bare, *row.cells[1:]] if bare else row.cells[1:]
    text = separator.join(cells)
    if len(listed := re.split(_PUNCTUATION, text)) == width:
        return listed
    if not _is_marked(row):
        return []
    if separator != " ":
        return text.split()
    # A lone # may also be the name of a column that numbers the runs.
    return row.cells if len(cells) == width - 1 and first.cells[0] in ("0", "1") else cells


def _holds_names(row: Row) -> bool:
    """Whether it is no line of units, of dashes or of settings."""
    has_words = all(any(map(str.isalpha, cell)) for cell in row.cells)
    return has_words and not all(map(UNIT.fullmatch, row.cells))
