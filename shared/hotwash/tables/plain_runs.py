"""A small push whose values plainly fit its dataset, read without building a table.

Whatever is not plain is left to the reader. A test holds the two equal.
"""

import math
import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

from hotwash.errors import InvalidInput
from hotwash.schemas.columns import Form
from hotwash.schemas.datasets import StoredColumn
from hotwash.tables.formats.records import records

Run = dict[str, Any]

_INTEGER = re.compile(r"-?[1-9][0-9]{0,14}|0")
_FLOAT = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_ONE_LINE_CSV = re.compile(r'([^"#;\t|\r\n]+,[^"#;\t|\r\n]+)\r?\n([^"#;\t|\r\n]+)(?:\r?\n)?')
_DATE = re.compile(r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}")
_DATETIME = re.compile(rf"{_DATE.pattern}[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:[0-5]\d)?")


class _NotPlain(Exception):
    pass


def plain_runs(
    body: bytes, format: str | None, columns: Mapping[str, StoredColumn]
) -> list[Run] | None:
    """The runs as JSON values of their columns' kinds, or None."""
    try:
        text = body.decode()
        if format == "json":
            runs = [run for _, run in records(text, "The push")]
        elif format == "csv" and (match := _ONE_LINE_CSV.fullmatch(text)):
            names, cells = match[1].split(","), match[2].split(",")
            runs = [dict(zip(names, cells, strict=True))]
            if len(runs[0]) < len(names) or set(cells) & set(names) or not any(cells):
                return None
        else:
            return None
        plain = [
            {name: _plain(value, columns[name].form) for name, value in run.items()} for run in runs
        ]
    except (_NotPlain, InvalidInput, KeyError, ValueError, OverflowError):
        return None
    return plain if plain and all(plain) else None


def _plain(value: Any, form: Form) -> Any:
    kind, given = form.kind, type(value)
    if value is None or value == "" or (value != value and kind == "float"):
        return None
    if kind == "float":
        if given is str and form.decimal != "," and _FLOAT.fullmatch(value):
            return float(value)
        if (given is float and math.isfinite(value)) or (given is int and abs(value) < 2**53):
            return float(value)
    elif kind == "integer":
        if (given is int and abs(value) < 2**63) or (given is str and _INTEGER.fullmatch(value)):
            return int(value)
    elif kind == "boolean" and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    elif kind == "word" and given is str:
        tidy = value.isprintable() and value == value.strip(" '")
        if tidy and unicodedata.is_normalized("NFC", value):
            return value
    elif kind == "date" and given is str and _DATE.fullmatch(value):
        return str(date.fromisoformat(value))
    elif kind == "datetime" and given is str and _DATETIME.fullmatch(value):
        moment = datetime.fromisoformat(value)
        return str(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)
    raise _NotPlain
