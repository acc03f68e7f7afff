"""Weka's Attribute-Relation File Format, with dense or sparse rows.

SciPy's reader takes no strings or sparse rows, and liac-arff takes no dates or weights.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import islice

import polars as pl

from hotwash.errors import InvalidInput, counted, listed
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells, check_size, shown
from hotwash.tables.names import column_names
from hotwash.tables.numbers import plain_numbers
from hotwash.tables.words import trimmed

START = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)

# Commas and spaces both part tokens. The last choice catches a quote that never closes.
_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}]|%.*|[^\s,{}%'"][^\s,{}%]*|['"]"""
)
_QUOTES = ("'", '"')
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
_BLANK = "?"
# The fields of Java's SimpleDateFormat, as strftime spells them.
_DATE_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%3f",
}
# Rows held as Python lists at one time.
_BATCH_ROWS = 2000

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    """`numeric`, `nominal`, `string` or `date`."""
    details: list[str]
    """A nominal attribute's values, or a date's format, as they are written."""

    @property
    def omitted(self) -> str:
        """What a sparse row leaves out: zero, or a nominal attribute's first value."""
        if self.kind == "nominal" and self.details:
            return self.details[0]
        return "0" if self.kind == "numeric" else _BLANK


def read_arff(text: str, source: str, options: ReadOptions) -> Cells:
    lines = _tokenised(text, source)
    attributes = _attributes(lines, source)
    names = column_names([attribute.name for attribute in attributes], source, options)
    schema = pl.Schema(dict.fromkeys(names, pl.String()))
    omitted = [attribute.omitted for attribute in attributes]
    places: list[int] = []
    parts, is_weighted = [schema.to_frame()], False
    while batch := list(islice(lines, _BATCH_ROWS)):
        places += (line for line, _ in batch)
        check_size(source, len(places), len(names))
        rows = []
        for line, tokens in batch:
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                is_weighted = True
                del tokens[-3:]
            rows.append(_values(tokens, omitted, f"{source}, line {line}"))
        parts.append(pl.DataFrame(rows, schema, orient="row"))
    cells = Cells(source, pl.concat(parts), lambda row: f"line {places[row]}")
    pairs = zip(cells.frame, attributes, strict=True)
    cells.frame = pl.DataFrame([_column(*pair, cells, options) for pair in pairs])
    cells.decimals = {column.name: "." for column in cells.frame if column.dtype.is_float()}
    cells.origin = {"format": "arff"}
    if is_weighted:
        cells.notes.append("The rows' weights were not read, so every row counts the same.")
    return cells


def _tokenised(text: str, source: str) -> Iterator[Line]:
    """Each line that holds more than a comment, with its number."""
    for line, content in enumerate(StringIO(text, newline=None), start=1):
        tokens = _TOKEN.findall(content)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if any(quote in content and quote in tokens for quote in _QUOTES):
            raise InvalidInput(
                f"{source}, line {line}: a quote opens and never closes; close or remove it."
            )
        if tokens:
            yield line, tokens


def _attributes(lines: Iterator[Line], source: str) -> list[_Attribute]:
    """The declarations, which it takes from `lines` up to @data."""
    attributes: list[_Attribute] = []
    for line, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() == "@relation":
            continue
        where = f"{source}, line {line}"
        if keyword.lower() != "@attribute" or len(rest) < 2:
            raise InvalidInput(f"{where}: expected @attribute with a name and a type, or @data.")
        name, kind = _unquoted(rest[0]), rest[1].lower()
        if kind == "{" and rest[-1] == "}":
            attributes.append(_Attribute(name, "nominal", rest[2:-1]))
        elif kind in (*_NUMERIC, "string", "date"):
            attributes.append(_Attribute(name, "numeric" if kind in _NUMERIC else kind, rest[2:]))
        else:
            raise InvalidInput(
                f"{where}: {shown(name)} has the type {shown(rest[1])}; give numeric, string, date "
                "or a list of values in braces, and put quotes around a name with spaces."
            )
    raise InvalidInput(f"{source} has no @data line; it may be cut short.")


def _values(tokens: list[str], omitted: Sequence[str], where: str) -> list[str]:
    """A token for each attribute."""
    if tokens[0] != "{":
        if len(tokens) != len(omitted):
            raise InvalidInput(
                f"{where}: the row has {counted(len(tokens), 'value')} for "
                f"{counted(len(omitted), 'attribute')}; write ? for a missing value, and put "
                "quotes around one with spaces or commas."
            )
        return tokens
    indices, row = tokens[1:-1:2], list(omitted)
    in_range = all(len(at) < 9 and at.isdecimal() and int(at) < len(row) for at in indices)
    if tokens[-1] != "}" or len(tokens) % 2 or not in_range:
        raise InvalidInput(
            f"{where}: write a sparse row as {{index value, ...}}, with indices from 0 to "
            f"{len(row) - 1}."
        )
    for at, value in zip(indices, tokens[2:-1:2], strict=True):
        row[int(at)] = value
    return row


def _unquoted(token: str) -> str:
    if not token.startswith(_QUOTES):
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _column(
    tokens: pl.Series, attribute: _Attribute, cells: Cells, options: ReadOptions
) -> pl.Series:
    """The values in their declared type. Text that does not fit it is left to the type reader."""
    text = tokens.set(tokens == _BLANK, None)
    if quoted := text.filter(text.str.contains("^['\"]")).unique().to_list():
        text = text.replace(quoted, [_unquoted(token) for token in quoted])
    details = [_unquoted(token) for token in attribute.details]
    if attribute.kind == "numeric":
        numbers = plain_numbers(trimmed(text, options.missing))
        return text if numbers is None else numbers
    if attribute.kind == "date":
        return _dates(text, details[0]) if details and text.count() else text
    if attribute.kind == "nominal":
        undeclared = ~text.is_in([*details, *options.missing]).fill_null(True)
        if undeclared.any():
            row = undeclared.arg_true()[0]
            problem = f"{shown(text[row])} is not among the declared values, {listed(details)}"
            raise cells.fault(row, text.name, problem + "; correct it or the @attribute line")
        if {value.lower() for value in details} == {"true", "false"}:
            return text
    # A nominal 1, 2, 3 is a list of classes, and must not become a number.
    return text if text.name in options.types else text.cast(pl.Categorical)


def _dates(text: pl.Series, java_format: str) -> pl.Series:
    parts = re.findall(r"'[^']*'|y+|M+|d+|H+|m+|s+|S+|.", java_format)
    if "d" not in java_format or any(p.isalpha() and p not in _DATE_FIELDS for p in parts):
        return text
    layout = "".join(_DATE_FIELDS.get(p) or p.strip("'").replace("%", "%%") for p in parts)
    dtype = pl.Datetime("us") if "%H" in layout else pl.Date()
    try:
        return text.str.strptime(dtype, layout)
    except pl.exceptions.PolarsError:
        return text
