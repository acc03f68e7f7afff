"""Reads a request's body within the limits, and a long one a piece at a time."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import orjson
from starlette.requests import Request

from hotwash.errors import InvalidInput, TooLarge
from hotwash.schemas.scoring import MOST_REQUEST_BYTES, MOST_TRACKS

_PIECE_BYTES = 32_000
"""Parsing holds the event loop, so this much is parsed between two turns of other requests."""
_MOST_BRACKETS = 1_000_000
"""An empty list is 2 bytes of JSON and over 50 of memory, so the body's limit is not enough."""
_OPENING = re.compile(rb'\s*\{\s*"rows"\s*:\s*\[')
_BETWEEN_ROWS = re.compile(rb"\}\s*,(?=\s*\{)")
_TOO_LONG = f"A request may be {MOST_REQUEST_BYTES >> 20} MB at most; send fewer rows at a time."


async def read_body(request: Request) -> bytearray:
    """The body of `request`, which is refused as soon as it is known to be too long."""
    if request.headers.get("content-encoding", "").lower() in ("gzip", "deflate", "br", "zstd"):
        raise InvalidInput("The scorer takes no compressed body; send it as it is.")
    if int(request.headers.get("content-length", 0)) > MOST_REQUEST_BYTES:
        raise TooLarge(_TOO_LONG)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_REQUEST_BYTES:
            raise TooLarge(_TOO_LONG)
    return body


def parse(body: bytes | bytearray) -> Any:
    """`body` as JSON. A NaN or an Infinity in it concerns its row, and not the whole request."""
    if len(body) > _MOST_BRACKETS and body.count(b"[") + body.count(b"{") > _MOST_BRACKETS:
        raise TooLarge(f"A request may hold {_MOST_BRACKETS:,} lists and objects at most.")
    try:
        return orjson.loads(body)
    except ValueError:
        pass
    try:
        lax = json.loads(body, parse_constant=_finite, parse_float=_finite)
        return orjson.loads(json.dumps(lax, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        raise InvalidInput("The body is not valid JSON, or is nested too deeply.") from None


def _finite(text: str) -> float | str | None:
    number = float(text)
    return number if math.isfinite(number) else None if math.isnan(number) else text


def check_count(rows: int) -> None:
    """Refuse a request that has too many `rows`."""
    if rows > MOST_TRACKS:
        raise TooLarge(f"A request may hold {MOST_TRACKS:,} rows at most; send fewer at a time.")


def row_pieces(body: bytes | bytearray) -> Iterator[list[Any]]:
    """The rows in a `body` of `{"rows": [...]}`, in pieces that each parse within a millisecond.

    A cut is made where one object seems to end and the next to begin. Text that starts between
    rows parses as a list only if it also ends between rows, so a wrong cut can't go unnoticed.
    """
    count = 0
    opening = _OPENING.match(body)
    start = opening.end() if opening else len(body)
    while cut := _BETWEEN_ROWS.search(body, start + _PIECE_BYTES):
        try:
            rows = parse(b"[" + body[start : cut.start() + 1] + b"]")
        except InvalidInput:
            break
        count += len(rows)
        start = cut.end()
        check_count(count)
        yield rows
    message = parse(b'{"rows":[' + body[start:] if count else body)
    rows = message.get("rows") if isinstance(message, dict) else None
    if not isinstance(rows, list) or not rows:
        raise InvalidInput('Send {"rows": [...]}, with one object for each of one or more rows.')
    check_count(count + len(rows))
    yield rows
