"""What every schema shares."""

from collections.abc import Iterable, Mapping
from textwrap import shorten
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler, ValidationError
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from hotwash.errors import InvalidInput

_NAME = r"^\w[\w.-]*$"
Name = Annotated[str, Field(pattern=_NAME, max_length=100)]
"""The name of a dataset, campaign, model or token. It is safe in a URL and as a file name."""

Label = bool | int | float | str
"""A class value, kept as the user gave it."""


class Schema(BaseModel):
    """Refuses unknown fields, and numbers that JSON can't carry."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        """A response may gain fields in any release, so its JSON schema leaves room for them."""
        described = handler(core_schema)
        fields = handler.resolve_ref_schema(described)
        if handler.mode == "serialization" and fields.get("additionalProperties") is False:
            del fields["additionalProperties"]
        return described


def validated[S: BaseModel](schema: type[S], data: object) -> S:
    """`data` as a `schema`, or an error that names each field at fault."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise InvalidInput(problems(error.errors())) from None


def problems(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's list of errors as one sentence."""
    parts = []
    for error in list(errors)[:5]:
        field = ".".join(str(part) for part in error["loc"])
        if error["type"] == "extra_forbidden":
            parts.append(f"{field!r} is not a known option")
        elif error["type"] == "missing":
            parts.append(f"{field!r} is required")
        elif error["type"] == "string_pattern_mismatch":
            is_name = error["ctx"]["pattern"] == _NAME
            hint = "; a name is letters, digits and _, with . or - inside" if is_name else ""
            parts.append(f"{field!r} can't be {shorten(repr(error['input']), 60)}{hint}")
        else:
            message = error["msg"].removeprefix("Value error, ").rstrip(".")
            parts.append(f"{field!r}: {message}" if field else message)
    return "; ".join(parts) + "."
