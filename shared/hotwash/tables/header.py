"""Finds the header among a sheet's or a text file's first rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count, pairwise

from hotwash.errors import InvalidInput
from hotwash.schemas.features import MISSING
from hotwash.schemas.reading import ReadOptions

HEAD_ROWS = 300
_TITLE_ROWS = 4
NUMBER = re.compile(r"[-+(−$€£]?(\d[\d.,' \u00a0\u202f]*|\.\d+)([eE][-+]?\d+)?[-)]? ?%?")
# Columns are named by years or wavelengths, but not by numbers with this many digits.
_MEASURED = re.compile(r"\d[.,]\d{4}|\d[eE][-+]\d")
_LONG_SERIES = 5
_YEARS = range(1900, 2101)


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    """Without outer spaces."""

    @cached_property
    def filled(self) -> set[int]:
        return set(compress(count(), self.cells))

    @cached_property
    def numeric(self) -> set[int]:
        return set(compress(count(), map(NUMBER.fullmatch, self.cells)))

    @property
    def is_comment(self) -> bool:
        first = self.cells[0] if self.cells else ""
        return first.startswith(("#", "```")) and first.lower() not in MISSING


def find_header(
    head: Sequence[Row], source: str, options: ReadOptions, known: Collection[str]
) -> Row:
    """The row of names among a file's first rows, below any title, details or comments.

    `known` are the names that the dataset already has.
    """
    rows = [row for row in head if any(row.cells)]
    if options.header_line is not None:
        rows = [row for row in rows if row.line == options.header_line]
        if not rows:
            raise InvalidInput(f"{source} has nothing on line {options.header_line}, its header.")
        return rows[0]
    if not rows:
        raise InvalidInput(f"{source} is empty; give it a header and one row for each run.")
    body = [row for row in rows if not row.is_comment] or rows
    body = body[len(body) // 2 :][:20]
    used = set[int]().union(*(row.filled for row in body))
    counts = Counter(at for row in body for at in row.numeric)
    numeric = {at for at, count in counts.items() if 2 * count >= len(body)}

    def width(row: Row) -> int:
        return len(row.filled & used)

    def is_data(row: Row) -> bool:
        found = len(row.numeric & numeric)
        return not row.is_comment and 2 * found > len(numeric) and 2 * width(row) > len(used)

    if not numeric:
        return _above_words(rows, used)
    first = next((at for at, row in enumerate(rows) if is_data(row)), len(rows))
    above = [row for row in rows[:first] if width(row) + (not row.cells[0]) > len(used) / 2]
    if plain := [row for row in above if not row.is_comment]:
        row = plain[0] if len(plain) == 1 else _best_names(plain, rows)
        # A run whose other numbers are blank names none of those columns.
        words = {at for at in row.filled - row.numeric if row.cells[at].lower() not in MISSING}
        if words & numeric or not row.numeric & numeric:
            return row
    elif above and width(above[-1]) >= len(used) - 1:
        names = above[-1].cells
        return Row(above[-1].line, [re.sub(r"^#+ +", "", names[0]), *names[1:]])
    else:
        row = rows[min(first, len(rows) - 1)]
    is_known = all(row.cells[at] in known for at in row.filled)
    if is_known or are_numbered_names(row, [other for other in rows if other.line > row.line]):
        return row
    advice = "add a header"
    if not any(map(_MEASURED.search, row.cells)):
        advice += f" or, if this line is one, pass --header-line {row.line}"
    raise InvalidInput(
        f"{source}, line {row.line}: values start before any row of column names; {advice}."
    )


def _above_words(rows: Sequence[Row], used: set[int]) -> Row:
    """With no numbers to show where the runs start, the first row that is about as wide as they."""
    named = [row for row in rows if not re.match("# |##|```", row.cells[0])]
    # A title is as wide as the last rows when they fill only one column.
    for title, row in pairwise(named[:_TITLE_ROWS] if len(used) == 1 else []):
        is_apart = row.line > title.line + 1 or len(title.cells) < len(row.cells)
        if is_apart and len(named[0].filled) == len(title.filled) == 1 < len(row.filled):
            return row
    enough = len(used) - (len(used) > 3) * max(1, len(used) // 4)
    # The names of a table with an index start in its second column.
    return next((r for r in named if len(r.filled & used) + (not r.cells[0]) >= enough), rows[0])


def _best_names(candidates: Sequence[Row], rows: Sequence[Row]) -> Row:
    """The first candidate, unless it is group names or a title above a better one."""
    seen = Counter(cell for row in rows for cell in enumerate(row.cells) if cell[1])
    lines, best = {row.line for row in rows}, candidates[0]
    for row in candidates[1:]:
        # Names are no blanks, and don't come again below unless the whole header does.
        again = sum(seen[cell] > 1 for cell in enumerate(row.cells))
        is_repeated = sum(other.cells == row.cells for other in rows) > 1
        if any(cell.lower() in MISSING for cell in row.cells) or (again and not is_repeated):
            continue
        more = len(set(row.cells) - {""}) - len(set(best.cells) - {""}) - (not best.cells[0])
        if not row.numeric and (more > 0 or (more == 0 and row.line - 1 not in lines)):
            best = row
    return best


def are_numbered_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether numbers rise in even steps, as years and an array's columns do, and are no run."""
    # Pandas numbers an unnamed series or array's columns from 0, beside a nameless index.
    if row.cells == ["", "0"]:
        return True
    places = sorted(row.numeric)
    cells = [row.cells[at] for at in places]
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 9 for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    if len(steps) != 1 or min(steps) < 1 or (len(cells) == 2 and steps != {1}):
        return False
    # A few numbers may rise by chance, but seldom as an array's columns or as years do.
    is_array = row.cells[:2] == ["", "0"] or row.cells[:3] == ["0", "1", "2"]
    if len(cells) >= _LONG_SERIES or is_array or all(int(cell) in _YEARS for cell in cells):
        return True
    columns = {at: [r.cells[at] for r in below if at in r.numeric] for at in places}
    return all(_stands_out(int(row.cells[at]), column) for at, column in columns.items())


def _stands_out(name: int, cells: Sequence[str]) -> bool:
    """Whether a whole number is unlike those below it: they have fractions, or lie far from it."""
    whole = [int(cell) for cell in cells if re.fullmatch("-?[0-9]{1,18}", cell)]
    if 2 * len(whole) < len(cells) or not whole:
        return bool(cells)
    reach = max(10, 2 * (max(whole) - min(whole)))
    return not min(whole) - reach <= name <= max(whole) + reach
