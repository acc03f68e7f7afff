"""JSON: an array of objects, one object a line, or an object of columns."""

import json
import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

import polars as pl

from hotwash.errors import InvalidInput, TooLarge
from hotwash.schemas.limits import MOST_COLUMNS, MOST_NESTING
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import Cells, check_size
from hotwash.tables.formats.frames import column_of, joined
from hotwash.tables.names import column_names

_GAP = re.compile(r"(?:[\s,\ufeff]+|//[^\n]*|```[a-z]*)*")
_WRAPPERS = ("runs", "rows", "data", "records", "results", "items")
_BLOCK_CELLS = 500_000


class _RepeatedKey(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        seen = set[str]()
        for key, _ in pairs:
            if key in seen:
                raise _RepeatedKey(f"the key {key!r} appears twice in one object")
            seen.add(key)
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def records(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each run's flat values, with the offset at which its object starts."""
    found = _objects(text, source)
    first = list(islice(found, 2))
    if len(first) == 1 and "[" not in text[: first[0][0]]:
        first = [(first[0][0], run) for run in _unwrapped(first[0][1], source)]
    return ((start, _flattened(run, source)) for start, run in chain(first, found))


def _objects(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the offset at which it starts. Only one is in memory at a time."""
    at, in_array = 0, False
    while (at := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if text[at] == "[]"[in_array]:
            at, in_array = at + 1, not in_array
            continue
        if text[at] != "{":
            raise _fault(text, at, source, 'each run must be a JSON object, like {"range_km": 40}')
        try:
            record, end = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise _fault(text, error.pos, source, f"this is not valid JSON ({error.msg})") from None
        except RecursionError:
            raise _too_deep(source) from None
        except ValueError as error:
            problem = str(error) if isinstance(error, _RepeatedKey) else "a number is too long"
            raise _fault(text, at, source, problem) from None
        yield at, record
        at = end
    if in_array:
        raise _fault(text, at, source, "the array never closes, so some runs may be missing")


def read_records(text: str, source: str, options: ReadOptions) -> Cells:
    found = records(text, source)
    starts, blocks = array("q"), list[tuple[int, dict[str, pl.Series]]]()
    names: dict[str, None] = {}
    while block := list(islice(found, _BLOCK_CELLS // (len(names) or MOST_COLUMNS))):
        starts.extend(start for start, _ in block)
        runs = [run for _, run in block]
        keys = dict.fromkeys(chain.from_iterable(runs))
        names |= keys
        check_size(source, len(starts), len(names))
        columns = {key: column_of(list(map(dict.get, runs, repeat(key)))) for key in keys}
        blocks.append((len(runs), columns))
    if not names:
        raise InvalidInput(f"{source} has no runs; give it one object for each run.")
    frame = pl.DataFrame(
        {
            name: joined(
                [columns[key] if key in columns else _blank(rows) for rows, columns in blocks]
            )
            for key, name in zip(names, column_names(list(names), source, options), strict=True)
        }
    )

    def place(row: int) -> str:
        return f"line {_line(text, starts[row])}, run {row + 1}"

    return Cells(source, frame, place, origin={"format": "json"})


def _blank(rows: int) -> pl.Series:
    return pl.Series().clear(rows)


def _unwrapped(record: dict[str, Any], source: str) -> list[dict[str, Any]]:
    """The runs in a lone object: names beside rows, `{"runs": [...]}`, columns, or one run."""
    values = list(record.values())
    names, rows = record.get("columns"), record.get("data")
    if type(names) is type(rows) is list and all(
        type(row) is list and len(row) == len(names) for row in rows
    ):
        unique = column_names(names, source, ReadOptions())
        return [dict(zip(unique, row, strict=True)) for row in rows]
    named = [value for key, value in record.items() if key in _WRAPPERS or len(record) == 1]
    lists = [v for v in named if type(v) is list and all(type(run) is dict for run in v)]
    if len(lists) == 1:
        shared = {key: value for key, value in record.items() if value is not lists[0]}
        return [shared | run for run in lists[0]]
    if values and all(type(v) is dict and all(map(str.isdigit, v)) for v in values):
        index = {row: None for column in values for row in column}
        return [{name: column.get(row) for name, column in record.items()} for row in index]
    if values and all(type(v) is list and len(v) == len(values[0]) for v in values):
        return [dict(zip(record, row, strict=True)) for row in zip(*values, strict=True)]
    return [record]


def _flattened(run: dict[str, Any], source: str, depth: int = 1) -> dict[str, Any]:
    """`{"radar": {"range": 9}}` becomes `{"radar.range": 9}`, and a list becomes its JSON."""
    if {dict, list}.isdisjoint(map(type, run.values())):
        return run
    if depth >= MOST_NESTING:
        raise _too_deep(source)
    flat: dict[str, Any] = {}
    for key, value in run.items():
        if type(value) is dict:
            inner = {f"{key}.{k}": v for k, v in _flattened(value, source, depth + 1).items()}
        else:
            inner = {key: _list_text(value, source) if type(value) is list else value}
        if twice := inner.keys() & flat.keys():
            raise InvalidInput(f"{source} gives {twice.pop()!r} twice in one run; rename one.")
        flat |= inner
    return flat


def _list_text(value: list[Any], source: str) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except RecursionError:
        raise _too_deep(source) from None


def _too_deep(source: str) -> TooLarge:
    return TooLarge(f"{source} nests over {MOST_NESTING} levels deep; give each run flat values.")


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def _fault(text: str, at: int, source: str, problem: str) -> InvalidInput:
    return InvalidInput(f"{source}, line {_line(text, at)}: {problem}.")
