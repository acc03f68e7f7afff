"""Delimited text with comments, ragged rows or stray spaces, which `csv` reads record by record."""

import csv
import io
from collections.abc import Iterator, Sequence

from hotwash.errors import InvalidInput, TooLarge, counted
from hotwash.tables.header import Row

_LONGEST_ROW = 2**24


def records(data: bytes, separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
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


def straightened(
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
    body = (item for item in records(data, separator, source) if item[0] > header.line)
    for at, (line, record) in enumerate(body):
        if len(record) == width and not lone and not _is_comment(record[0], separator):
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
            raise _ragged(lone or row, header, head, separator, source)
        if not record and any(row.cells):
            comments.append(at)
        write([*record, *[""] * width][:width] if record else [])
    if lone and not is_footnote:
        raise _ragged(lone, header, head, separator, source)
    return out.getvalue().encode(), comments


def _is_comment(first_cell: str, separator: str) -> bool:
    return first_cell.startswith(("# ", "##", "```")) or (first_cell == "#" and separator == " ")


def _ragged(
    row: Row, header: Row, head: Sequence[Row], separator: str, source: str
) -> InvalidInput:
    """An option is advised only where the other rows show that it would read the file rightly."""
    found, width = len(row.cells), max(header.filled, default=0) + 1
    body = [r for r in head if r.line > header.line and any(r.cells) and not r.is_comment]
    is_like_the_rest = len(body) > 1 and all(len(r.cells) == found for r in body)
    if is_like_the_rest and row == body[0] and not row.numeric and body[1].numeric:
        fix = f"if this line holds the column names, use --header-line {row.line}"
    elif is_like_the_rest:
        fix = "the other rows have as many, so give the header one name for each value"
    elif found > width:
        fix = "put quotes around a value that holds the separator"
    elif separator == " ":
        # Between spaces a blank leaves no trace, so padding would move the later values left.
        fix = "write NA for each missing value, or remove the row"
    else:
        fix = "complete or remove it or, if its last values are blank, use --pad-rows"
    return InvalidInput(
        f"{source}, line {row.line}: the row has {counted(found, 'value')} and the header "
        f"{width}; {fix}."
    )
