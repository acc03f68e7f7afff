"""Tables in requests and answers, by their media types."""

from collections.abc import Collection
from email.message import Message
from typing import Any

import polars as pl
from fastapi import Request, Response

from hotwash.errors import InvalidInput
from hotwash.schemas.base import validated
from hotwash.schemas.datasets import PushOptions
from hotwash.tables.reading import Format
from hotwash.tables.writing import table_bytes

PARQUET = "application/vnd.apache.parquet"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_FILE = {"schema": {"type": "string", "format": "binary"}}
_TEXT_FORMATS: dict[str, Format] = {
    "application/json": "json",
    "application/x-ndjson": "json",
    "application/ndjson": "json",
    "application/jsonl": "json",
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
}
_NO_OPTIONS = PushOptions()
# Options that repeat in a query: once for each value, or once for each NAME=VALUE.
_LISTS = ("missing", "key")
_MAPS = ("types", "roles", "units")


def _query_parameter(name: str, description: str | None, annotation: Any) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": "boolean" if annotation is bool else "string"}
    if name in (*_LISTS, *_MAPS):
        schema = {"type": "array", "items": schema}
    return {"name": name, "in": "query", "description": description, "schema": schema}


TABLE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/csv": _FILE, PARQUET: _FILE}}
}


def table_request(without: Collection[str] = ()) -> dict[str, Any]:
    """The OpenAPI entry for a body that is a table, and for the options of a push."""
    parameters = [
        _query_parameter(name, field.description, field.annotation)
        for name, field in PushOptions.model_fields.items()
        if name not in without
    ]
    content = {
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
        **dict.fromkeys(("application/x-ndjson", "text/csv", XLSX, PARQUET), _FILE),
    }
    return {"parameters": parameters, "requestBody": {"required": True, "content": content}}


def upload_settings(request: Request) -> tuple[Format | None, PushOptions]:
    """An upload's format and options. Without a known type, its content tells the format."""
    content_type = request.headers.get("content-type", "")
    if content_type in _TEXT_FORMATS and not request.scope["query_string"]:
        return _TEXT_FORMATS[content_type], _NO_OPTIONS
    header = Message()
    header["content-type"] = content_type
    if header.get_content_maintype() == "multipart":
        raise InvalidInput("Send the file itself as the body, as curl's --data-binary @FILE does.")
    query = request.query_params
    given: dict[str, Any] = dict(query)
    if charset := header.get_content_charset():
        given.setdefault("encoding", charset)
    for name in given.keys() & _LISTS:
        given[name] = query.getlist(name)
    for name in given.keys() & _MAPS:
        given[name] = dict(pair.rpartition("=")[::2] for pair in query.getlist(name))
    return _TEXT_FORMATS.get(header.get_content_type()), validated(PushOptions, given)


def table_response(frame: pl.DataFrame, request: Request, name: str) -> Response:
    """A download called `name`: Parquet if the request accepts it by name, or else CSV."""
    is_parquet = "parquet" in request.headers.get("accept", "").lower()
    suffix = "parquet" if is_parquet else "csv"
    safe = "".join(c if c.isascii() and (c.isalnum() or c in "-._") else "_" for c in name)
    return Response(
        table_bytes(frame, "parquet" if is_parquet else "csv"),
        media_type=PARQUET if is_parquet else "text/csv; charset=utf-8",
        headers={
            "Content-Disposition": f'attachment; filename="{safe}.{suffix}"',
            "Vary": "Accept",
        },
    )
