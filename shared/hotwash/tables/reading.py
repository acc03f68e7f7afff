"""The one reader behind Python, the command line, uploads and pushes."""

import re
from collections.abc import Collection, Mapping
from os import PathLike, fspath
from typing import Any, Literal

import polars as pl

from hotwash.schemas.datasets import StoredColumn
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells
from hotwash.tables.decoding import as_utf8
from hotwash.tables.files import file_bytes, unzipped
from hotwash.tables.formats import arff
from hotwash.tables.formats.delimited import read_delimited
from hotwash.tables.formats.frames import frame_cells, read_parquet, to_polars
from hotwash.tables.formats.records import read_records
from hotwash.tables.inference import type_cells
from hotwash.tables.table import Table

type TableSource = "Table | pl.DataFrame | str | PathLike[str] | Any"
"""A path, or a polars or pandas DataFrame."""
Format = Literal["csv", "json"]
"""The kinds of text. Workbooks, Parquet and gzip are known by their first bytes."""

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'\s*(?:(?://|```)[^\n]*\n\s*)*(?:\[\s*[{\[\]]|\{\s*["}])')
_NO_OPTIONS = ReadOptions()


def load_table(source: TableSource, options: ReadOptions | None = None) -> Table:
    options = options or _NO_OPTIONS
    if isinstance(source, Table):
        return source
    if isinstance(source, str | PathLike):
        return read_bytes(file_bytes(source), fspath(source), options)
    return type_cells(frame_cells(to_polars(source, options), "The table", options), options)


def read_bytes(
    data: bytes,
    source: str,
    options: ReadOptions = _NO_OPTIONS,
    format: Format | None = None,
    stored: Mapping[str, StoredColumn] | None = None,
    key: Collection[str] = (),
) -> Table:
    """Read a file's content. Messages call it `source`, and a push has to fit `stored`."""
    if data.startswith(b"\x1f\x8b"):
        data = unzipped(data, source)
    if data.startswith(b"PAR1") and b"\0" in data:
        cells = read_parquet(data, source, options)
    elif data.startswith(_WORKBOOKS):
        from hotwash.tables.formats.sheets import read_sheet

        cells = read_sheet(data, source, options, set(stored or ()))
    else:
        cells = _read_text(data, source, options, format, stored or {})
    return type_cells(cells, options, stored, key)


def _read_text(
    data: bytes,
    source: str,
    options: ReadOptions,
    format: Format | None,
    stored: Mapping[str, StoredColumn],
) -> Cells:
    text, encoding = as_utf8(data, source, options.encoding)
    if format == "json" or _JSON.match(text):
        cells = read_records(text.decode(), source, options)
    elif arff.START.match(text):
        cells = arff.read_arff(text.decode(), source, options)
    else:
        as_typed = {name for name, old in stored.items() if old.type or old.form.kind == "word"}
        cells = read_delimited(text, source, options, as_typed | set(options.types), set(stored))
    cells.origin["encoding"] = encoding
    return cells
