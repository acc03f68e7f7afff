"""Stored models and their versions."""

from datetime import datetime
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from hotwash.schemas.base import Schema

VersionNumber = Annotated[int, Field(ge=1, lt=2**31)]


class ModelVersion(Schema):
    version: int
    kind: str
    fields: list[str]
    job: str | None
    """The job that fitted it, while that job is kept. An upload has none."""
    summary: str | None
    stale: bool
    """Whether runs that it was fitted on have since been withdrawn or replaced."""
    created_by: str
    created_at: datetime


class StoredModel(Schema):
    name: str
    live: int
    """The version that the scorer serves."""
    previous: SkipJsonSchema[int | None] = Field(None, exclude=True)
    """The version that a rollback would serve. It isn't sent: older clients would refuse it."""
    versions: list[ModelVersion]


class Promotion(Schema):
    version: VersionNumber
    force: bool = False
    """Promote even if clients would have to send new fields, or get another kind of answer."""
