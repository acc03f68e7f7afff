"""A table, written out."""

from io import BytesIO
from pathlib import Path
from typing import Literal

import polars as pl

from hotwash.atomic_write import save
from hotwash.errors import InvalidInput

Format = Literal["csv", "tsv", "parquet"]

# A spreadsheet runs a cell that starts like this as a formula. After an apostrophe it stays text,
# and the reader takes the apostrophe off again.
FORMULA = r"'*[=+\-@\t\r]"
_HARMLESS = r"^[+-]*$|^[+-]?\d+\.?\d*$"


def write_table(frame: pl.DataFrame, path: Path) -> None:
    save(path, table_bytes(frame, format_of(path)))


def format_of(path: Path) -> Format:
    """Parquet, TSV or CSV, as the path's suffix says."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".gz"):
        raise InvalidInput(f"Can't write a {suffix} file; end the name in .csv, .tsv or .parquet.")
    return "parquet" if suffix == ".parquet" else "tsv" if suffix == ".tsv" else "csv"


def table_bytes(frame: pl.DataFrame, format: Format = "csv") -> bytes:
    """The file's bytes. In CSV and TSV, words and names stay text when a spreadsheet opens them."""
    file = BytesIO()
    if format == "parquet":
        frame.write_parquet(file)
    elif frame.width:
        names = _as_text(pl.Series(frame.columns))
        columns = (_as_text(column) for column in frame.get_columns())
        guarded = pl.DataFrame(dict(zip(names, columns, strict=True)))
        guarded.write_csv(file, separator="\t" if format == "tsv" else ",")
    return file.getvalue()


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List):
        column = column.cast(pl.List(pl.String)).list.join("; ")
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    words = column.cast(pl.String)
    like_formulas = words.str.contains(f"^{FORMULA}")
    if not like_formulas.any():
        return words
    return ("'" + words).zip_with(like_formulas & ~words.str.contains(_HARMLESS), words)
