"""Workbooks."""

import re
import zipfile
from datetime import timedelta
from io import BytesIO

import fastexcel
import polars as pl

from hotwash.errors import InvalidInput, TooLarge, listed
from hotwash.schemas.columns import DecimalMark
from hotwash.schemas.limits import MOST_BYTES, MOST_CELLS
from hotwash.schemas.reading import ReadOptions
from hotwash.tables import durations
from hotwash.tables.cells import Cells, check_size
from hotwash.tables.formats import behaviorspace
from hotwash.tables.header import HEAD_ROWS, Row, find_header
from hotwash.tables.kinds import as_words
from hotwash.tables.layouts import refuse_one_column_of_text, refuse_runs_in_columns
from hotwash.tables.names import column_names
from hotwash.tables.numbers import decimal_marks, like_numbers
from hotwash.tables.trimming import trim_table

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,8})"')
# A sheet is held as a full rectangle, at about 32 bytes a cell.
_LARGEST_EXTENT = MOST_CELLS // 3
# A sheet counts days from 1900 or 1904, so a duration comes as a moment soon after that.
_EARLY_MOMENT = r"^(1899|190\d)-\d\d-\d\d \d\d:"
_YEAR = timedelta(days=366)


def read_sheet(data: bytes, source: str, options: ReadOptions, known: set[str]) -> Cells:
    try:
        if data.startswith(b"PK"):
            _check_unpacked_size(data, source)
        return _read(fastexcel.read_excel(data), source, options, known)
    except InvalidInput:
        raise
    except Exception as error:
        # The zip and workbook libraries have many kinds of error for a damaged file.
        raise InvalidInput(
            f"{source} is not a readable workbook or other table; unpack an archive, or save a "
            "workbook again as xlsx, without a password."
        ) from error


def _check_unpacked_size(data: bytes, source: str) -> None:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise TooLarge(f"{source} unpacks to over {MOST_BYTES >> 20:,} MB; save it as CSV.")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    extent = _EXTENT.search(sheet.read(4096))
                if extent and _column_number(extent[1]) * int(extent[2]) > _LARGEST_EXTENT:
                    raise TooLarge(
                        f"{source} has a sheet that reaches cell {(extent[1] + extent[2]).decode()}"
                        "; delete the stray cells, or save it as CSV."
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _read(book: fastexcel.ExcelReader, source: str, options: ReadOptions, known: set[str]) -> Cells:
    name, grid, notes = _choose_sheet(book, source, options.sheet)
    if len(book.sheet_names) > 1:
        source = f"{source}, sheet {name!r}"
    check_size(source, *grid.shape)
    top = grid.head((options.header_line or 0) + HEAD_ROWS).iter_rows()
    head = [Row(line, [(cell or "").strip() for cell in row]) for line, row in enumerate(top, 1)]
    if netlogo := behaviorspace.table_header(head, source):
        options = behaviorspace.options_for(netlogo, options)
    elif not options.header_line and not known:
        refuse_runs_in_columns(head, source)
    header = find_header(head, source, options, known)
    names = column_names(header.cells, f"{source}, row {header.line}", options)
    body = grid.slice(header.line)
    if body.height:
        exact = book.load_sheet(name, header_row=None, skip_rows=header.line, dtypes="float")
        body = _with_durations(body, book, name, header.line)
        pairs = zip(body, exact.to_polars(), strict=True)
        body = pl.DataFrame([_column(text, numbers) for text, numbers in pairs])
    body.columns = names
    cells = Cells(source, body, lambda row: f"row {header.line + row + 1}", notes=notes)
    commas = pl.concat(body.get_columns()).str.contains(r"\d,\d").any()
    if body.height and (options.decimal or commas):
        # Only a true number has a truth value, so this tells them from numbers typed as text.
        truths = book.load_sheet(name, header_row=None, skip_rows=header.line, dtypes="boolean")
        _settle_decimals(cells, truths.to_polars(), options.decimal)
    cells.origin = {"format": "xlsx", "sheet": name}
    cells = trim_table(cells, header, head)
    refuse_one_column_of_text(cells, known | set(options.types))
    return behaviorspace.tidied(cells) if netlogo else cells


def _with_durations(
    body: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str, skip: int
) -> pl.DataFrame:
    """The body with its durations written as h:mm:ss, in place of dates in 1900."""
    early = [at for at, column in enumerate(body) if column.str.contains(_EARLY_MOMENT).any()]
    if not early:
        return body
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=skip, dtypes="duration").to_polars()
    for at in early:
        text, lengths = body.to_series(at), loaded.to_series(at)
        # Within the first year, only a column of whole days may be meant as dates.
        like_dates = (lengths.dt.total_milliseconds() % 86_400_000 == 0) & (lengths > timedelta())
        is_duration = (lengths < _YEAR).all() and not like_dates.all()
        if is_duration or _is_formatted_as_duration(book, sheet, skip, at):
            body = body.with_columns(durations.as_text(lengths).fill_null(text).alias(text.name))
    return body


def _is_formatted_as_duration(book: fastexcel.ExcelReader, sheet: str, skip: int, at: int) -> bool:
    try:
        loaded = book.load_sheet(
            sheet, header_row=None, skip_rows=skip, use_columns=lambda column: column.index == at
        )
    except fastexcel.UnsupportedColumnTypeCombinationError:
        return False
    return loaded.selected_columns[0].dtype == "duration"


def _settle_decimals(cells: Cells, truths: pl.DataFrame, given: DecimalMark | None) -> None:
    """Beside text with decimal commas, a true number such as 1.234 must not pass for thousands."""
    pairs = zip(cells.frame, truths, strict=True)
    columns = [(column, truth.is_null()) for column, truth in pairs]
    typed = [column.filter(is_text & like_numbers(column)) for column, is_text in columns]
    in_sheet = {given} if given else set[DecimalMark]().union(*map(decimal_marks, typed))
    for (column, is_text), text in zip(columns, typed, strict=True):
        if not text.str.contains(r"[.,]\d").any():
            cells.decimals[column.name] = "."
        elif (decimal_marks(text) or in_sheet) == {","}:
            cells.decimals[column.name] = ","
            respelled = column.zip_with(is_text, column.str.replace(".", ",", literal=True))
            cells.frame = cells.frame.with_columns(respelled)


def _column(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """A column's text, with its numbers in full: as text, a sheet rounds them to nine places."""
    rounded = text.cast(pl.Float64, strict=False)
    if rounded.count() < text.count():
        text = text.str.replace(r"^([-\d]{10}) 00:00:00$", "$1")
    changed = rounded != numbers
    return as_words(numbers).zip_with(changed, text).alias(text.name) if changed.any() else text


def _choose_sheet(
    book: fastexcel.ExcelReader, source: str, wanted: str | None
) -> tuple[str, pl.DataFrame, list[str]]:
    if wanted is not None and wanted not in book.sheet_names:
        raise InvalidInput(f"{source} has no sheet {wanted!r}, only {listed(book.sheet_names)}.")
    grids = {}
    for name in book.sheet_names if wanted is None else [wanted]:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (wanted is not None or sheet.visible == "visible"):
            grids[name] = sheet.to_polars()
    tables = [name for name, grid in grids.items() if _holds_a_table(grid)] or list(grids)
    if not tables:
        raise InvalidInput(f"{source} is empty; give it a header and one row for each run.")
    if len(tables) > 1:
        raise InvalidInput(f"{source} has data in {listed(tables)}; choose a sheet with --sheet.")
    passed = [name for name in grids if name != tables[0]]
    notes = [f"Sheets that hold no table were not read: {listed(passed)}."] if passed else []
    return tables[0], grids[tables[0]], notes


def _holds_a_table(grid: pl.DataFrame) -> bool:
    """Notes are a column of text. A table has two rows of several cells, or numbers."""
    top = grid.head(HEAD_ROWS)
    filled = top.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    numbers = top.select(pl.sum_horizontal(pl.all().cast(pl.Float64, strict=False).count())).item()
    return (filled > 1).sum() > 1 or numbers > 1
