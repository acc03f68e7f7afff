"""Reads what another release may have written: a suite's response, or a saved report.

A later release adds fields, and adds values to enumerations such as a column's role. Requests and
parameters go through `validated` instead, which refuses both.
"""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema

from hotwash.errors import InvalidInput
from hotwash.schemas.base import problems


def received[T](schema: type[T], data: object) -> T:
    """JSON bytes, or parsed `data`, as a `schema` or a list of them.

    At any depth, an unknown field is dropped and an enumeration's unknown word is kept.
    """
    validator = _tolerant_validator(schema)  # type: ignore[arg-type]
    try:
        if isinstance(data, bytes):
            return validator.validate_json(data)
        return validator.validate_python(data)
    except ValidationError as error:
        raise InvalidInput(
            f"This release of Hotwash can't read the answer: {problems(error.errors())}"
        ) from None


@cache
def _tolerant_validator(schema: type) -> SchemaValidator:
    # Pydantic's own `extra="ignore"` would leave enumerations closed, and would drop the further
    # outputs of a score, which `RowResult` keeps. Nested models' prebuilt validators are strict.
    return SchemaValidator(_opened(TypeAdapter(schema).core_schema), _use_prebuilt=False)


def _opened(node: Any) -> Any:
    """A copy of a core schema that refuses no field, and takes any word for an enumeration."""
    match node:
        case {"type": "literal", "expected": words} if all(isinstance(w, str) for w in words):
            return core_schema.str_schema(ref=node.get("ref"))
        case {"extra_fields_behavior": "forbid"}:
            return node | {"extra_fields_behavior": "ignore"}
        case dict():
            return {name: _opened(part) for name, part in node.items()}
        case list():
            return [_opened(part) for part in node]
    return node
