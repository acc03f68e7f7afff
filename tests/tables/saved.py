"""Small files, made and read in memory."""

import io

import xlsxwriter

from hotwash.schemas.reading import ReadOptions
from hotwash.tables.reading import read_bytes


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_bytes(data, "runs.csv", ReadOptions(**options))


def column(*cells, separator=",", **options):
    rows = "".join(f'a{at}{separator}"{cell}"\n' for at, cell in enumerate(cells))
    return read(f"name{separator}x\n{rows}", **options).frame["x"].to_list()


def workbook(**sheets):
    """Each sheet is its first cell and its rows."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, ((top, left), rows) in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(top + at, left, row)
    return file.getvalue()
