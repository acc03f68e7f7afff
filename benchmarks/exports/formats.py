"""Files as their programs write them."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

NETLOGO_PREAMBLE = """\
"BehaviorSpace results (NetLogo 6.4.0)","Table version 2.0"
"model.nlogo"
"experiment"
"03/14/2026 09:26:53:589 +0000"
"min-pxcor","max-pxcor","min-pycor","max-pycor"
"-16","16","-16","16"
"""

# Dakota's default output precision, and the width to which it pads a field at that precision.
DAKOTA_DIGITS = 10
DAKOTA_WIDTH = 14


@dataclass(frozen=True)
class FileFormat:
    suffix: str
    text: Callable[[pl.DataFrame], str]


def pandas_text(frame: pl.DataFrame) -> str:
    """pandas spells Booleans as Python does."""
    return frame.with_columns(pl.col(pl.Boolean).cast(pl.String).str.to_titlecase()).write_csv()


def indexed_pandas_text(frame: pl.DataFrame) -> str:
    """By default pandas also writes its index, in a first column with no name."""
    return pandas_text(frame.with_row_index("index")).removeprefix("index")


def netlogo_text(frame: pl.DataFrame) -> str:
    """NetLogo quotes every field, and writes a whole number with no decimal point."""
    numbers = pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0")
    return NETLOGO_PREAMBLE + frame.with_columns(numbers).write_csv(quote_style="always")


def dakota_text(frame: pl.DataFrame) -> str:
    """Dakota's annotated tabular format: padded fields, under a header that starts with %."""

    def line(cells) -> str:
        fields = (f"{c:.{DAKOTA_DIGITS}g}" if isinstance(c, float) else str(c) for c in cells)
        return "".join(f"{field:<{DAKOTA_WIDTH}} " for field in fields) + "\n"

    header = ["%" + frame.columns[0], *frame.columns[1:]]
    return line(header) + "".join(line(row) for row in frame.iter_rows())


CSV = FileFormat(".csv", pl.DataFrame.write_csv)
PANDAS = FileFormat(".csv", pandas_text)
INDEXED_PANDAS = FileFormat(".csv", indexed_pandas_text)
NETLOGO = FileFormat(".csv", netlogo_text)
DAKOTA = FileFormat(".dat", dakota_text)
