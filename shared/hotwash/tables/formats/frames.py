"""Tables that come with types: DataFrames and Parquet."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, TooLarge
from hotwash.schemas.columns import LeftOut
from hotwash.schemas.limits import MOST_BYTES, MOST_NESTING
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells, check_size
from hotwash.tables.kinds import DTYPES, as_words, common_kind, kind_of
from hotwash.tables.names import column_names

_NO_OPTIONS = ReadOptions()
_DAYS = [(day - date(1970, 1, 1)).days for day in (date.min, date.max)]
_SAMPLE_ROWS = 100


def read_parquet(data: bytes, source: str, options: ReadOptions) -> Cells:
    try:
        scan = pl.scan_parquet(data)
        rows = scan.select(pl.len()).collect().item()
        check_size(source, rows, len(scan.collect_schema()))
        sample = scan.head(_SAMPLE_ROWS).collect()
        if sample.estimated_size() * rows > 4 * MOST_BYTES * sample.height:
            raise TooLarge(f"{source} unpacks to over {4 * MOST_BYTES >> 20:,} MB; split it.")
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidInput(f"{source} is damaged or cut short; write the Parquet again.") from error
    cells = frame_cells(frame, source, options)
    cells.origin = {"format": "parquet"}
    return cells


def frame_cells(frame: pl.DataFrame, source: str, options: ReadOptions) -> Cells:
    columns, left_out = [], []
    for name, column in _leaves(frame, source):
        if (usable := _standard(column)) is None:
            left_out.append(LeftOut(name=name, reason=f"holds {column.dtype.base_type()} values"))
        else:
            columns.append((name, usable))
    for name, column in columns:
        if column.dtype in (pl.Date, pl.Datetime):
            days = column.cast(pl.Date).to_physical()
            if not days.is_between(_DAYS[0], _DAYS[1]).all():
                raise InvalidInput(f"{source} has dates beyond the years 1 to 9999 in {name!r}.")
    names = column_names([name for name, _ in columns], source, options)
    frame = pl.DataFrame({name: column for name, (_, column) in zip(names, columns, strict=True)})
    return Cells(source, frame, typed=True, columns_left_out=left_out)


def _leaves(frame: pl.DataFrame, source: str, depth: int = 1) -> Iterator[tuple[str, pl.Series]]:
    if depth > MOST_NESTING:
        raise TooLarge(f"{source} nests over {MOST_NESTING} levels deep; flatten its columns.")
    for column in frame.get_columns():
        if column.dtype == pl.Struct:
            for name, leaf in _leaves(column.struct.unnest(), source, depth + 1):
                yield f"{column.name}.{name}", leaf
        else:
            yield column.name, column


def _standard(column: pl.Series) -> pl.Series | None:
    """The column in one of a table's few dtypes, if it has single values."""
    dtype = column.dtype
    if dtype in (pl.Float64, pl.Int64, pl.String, pl.Boolean, pl.Date, pl.Time):
        return column
    if dtype.is_integer():
        narrow = column.cast(pl.Int64, strict=False)
        return narrow if narrow.count() == column.count() else column.cast(pl.String)
    if dtype.is_numeric() or dtype == pl.Null:
        return column.cast(pl.Float64)
    if dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.Categorical)
    if isinstance(dtype, pl.Datetime):
        return column.dt.cast_time_unit("us").to_physical().cast(pl.Datetime("us"))
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    return None


def to_polars(frame: Any, options: ReadOptions = _NO_OPTIONS) -> pl.DataFrame:
    """A polars or pandas DataFrame as polars. Pandas needs no pyarrow this way."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        objects = [c for c in frame.get_columns() if c.dtype == pl.Object]
        return frame.with_columns(column_of(c.to_list()).alias(c.name) for c in objects)
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InvalidInput(
            f"A table is a path, or a polars or pandas DataFrame, not a {type(frame).__name__}."
        )
    written = [".".join(map(str, n)) if isinstance(n, tuple) else n for n in frame.columns]
    names = column_names(written, "The table", options)
    columns = (_from_pandas(column) for _, column in frame.items())
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _from_pandas(column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufMm":
        values = column.to_numpy()
        if values.dtype.kind in "Mm":
            values = values.astype(f"{values.dtype.kind}8[us]")
        return pl.Series(values, nan_to_null=True)
    found = column_of(column.astype(object).to_numpy(na_value=None).tolist())
    is_category = column.dtype.name == "category"
    return as_words(found).cast(pl.Categorical) if is_category else found


def column_of(values: Sequence[Any]) -> pl.Series:
    """Python values as one column. A mixture of kinds becomes text, to be read as a file's is."""
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(found, np.generic) for found in types):
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        types = set(map(type, values)) - {type(None)}
    try:
        if types <= {int, float}:
            return pl.Series(values, dtype=pl.Int64 if types == {int} else pl.Float64)
        if len(types) == 1 and types <= {str, bool, date, datetime, time}:
            return pl.Series(values)
    except (OverflowError, TypeError, ValueError, pl.exceptions.PolarsError):
        pass  # An integer beyond 64 bits, or a broken character: both survive as text.
    return pl.Series([None if value is None else _as_text(value) for value in values])


def _as_text(value: Any) -> str | None:
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text.encode(errors="replace").decode()


def joined(parts: Sequence[pl.Series]) -> pl.Series:
    """The parts of one column end to end, as text if their kinds have nothing in common."""
    if len(parts) == 1:
        return parts[0]
    kinds = sorted({kind for part in parts if (kind := kind_of(part))}) or ["float"]
    kind = common_kind(kinds[0], kinds[-1]) if len(kinds) <= 2 else None
    return pl.concat([part.cast(DTYPES[kind]) if kind else as_words(part) for part in parts])
