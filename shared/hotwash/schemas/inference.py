"""The Open Inference Protocol's REST messages."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from hotwash.schemas.base import Schema
from hotwash.schemas.limits import MOST_COLUMNS

Datatype = Literal[
    "BOOL", "BYTES", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip


class _Open(Schema):
    """Clients add parameters of their own, which mean nothing here."""

    model_config = ConfigDict(extra="ignore")


class Parameters(_Open):
    """Those of the binary tensor extension."""

    binary_data_size: int | None = Field(None, ge=0)
    """How many of the bytes after the JSON hold this tensor."""
    binary_data: bool | None = None
    """Send this output as bytes."""
    binary_data_output: bool | None = None
    """Send every output as bytes."""


class TensorMetadata(_Open):
    name: str
    datatype: Datatype
    shape: Annotated[list[int], Field(max_length=8)]


class Tensor(TensorMetadata):
    """One field, with one value for each row."""

    parameters: Parameters | None = None
    data: list[Any] | None = None


class RequestedOutput(_Open):
    name: str
    parameters: Parameters | None = None


class InferenceRequest(_Open):
    id: str | None = None
    parameters: Parameters | None = None
    inputs: list[Tensor] = Field(min_length=1, max_length=MOST_COLUMNS + 1)
    outputs: list[RequestedOutput] | None = Field(None, max_length=100)


class InferenceResponse(Schema):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[Tensor]


class ServerMetadata(Schema):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(Schema):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(Schema):
    name: str
    ready: bool
