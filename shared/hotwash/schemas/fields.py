"""How a person fills in each field of a schema, as a command's option or in a form."""

import inspect
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel

from hotwash.schemas.limits import LONGEST_NAME

JsonSchema = dict[str, Any]

_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Control:
    """How one value is given. One that fits no simpler control is written as `json`."""

    type: Literal["text", "column", "prose", "number", "checkbox", "choice", "json"]
    choices: tuple[Any, ...] = ()
    least: float | None = None
    most: float | None = None
    whole: bool = False


@dataclass(frozen=True)
class Field:
    name: str
    flag: str
    """Its option on the command line."""
    hint: str
    required: bool
    own: bool
    """Whether the schema itself declares it, and not only one of its bases."""
    default: Any
    control: Control
    entries: Literal["list", "map", "lists"] | None
    """How several values go together, if it takes several."""
    key: Control | None

    def rows(self, value: Any) -> list[tuple[Any, Any]]:
        """A collection's keys and values, one pair for each row of a form."""
        if self.entries == "lists":
            return [(key, item) for key, items in (value or {}).items() for item in items]
        return list(value.items() if isinstance(value, dict) else enumerate(value or ()))


@cache
def fields_of(schema: type[BaseModel]) -> dict[str, Field]:
    whole, own = schema.model_json_schema(), inspect.get_annotations(schema)
    required, named = whole.get("required", ()), whole.get("$defs", {})
    return {
        name: _field(name, described, named, name in required, name in own)
        for name, described in whole["properties"].items()
    }


def _field(name: str, described: JsonSchema, named: JsonSchema, required: bool, own: bool) -> Field:
    value = _plain(described, named)
    entries: Literal["list", "map", "lists"] | None = None
    key = None
    values = [value.get("additionalProperties"), *value.get("patternProperties", {}).values()][-1]
    if isinstance(values, dict):
        key = Control("column" if described.get("columns", True) else "text")
        entries, value = "map", _plain(values, named)
    if "items" in value:
        entries, value = "lists" if entries else "list", _plain(value["items"], named)
    return Field(
        name=name,
        flag="--" + described.get("option", name).replace("_", "-"),
        hint=" ".join(described.get("description", "").replace("`", "").split()),
        required=required,
        own=own,
        default=described.get("default"),
        control=_control(value),
        entries=entries,
        key=key,
    )


def _plain(described: JsonSchema, named: JsonSchema) -> JsonSchema:
    """Without the choice of null, and with an enum or a nested schema in place of its name."""
    choices = [choice for choice in described.get("anyOf", ()) if choice.get("type") != "null"]
    # Where one value may stand for a list of them, a person is offered the list.
    choices = [choice for choice in choices if choice.get("items") in choices] or choices
    value = described | choices[0] if len(choices) == 1 else described
    return value | named[value["$ref"].rpartition("/")[2]] if "$ref" in value else value


def _control(value: JsonSchema) -> Control:
    usual_length = 0 if "pattern" in value else LONGEST_NAME
    match value:
        case {"enum": choices}:
            return Control("choice", tuple(choices))
        case {"const": only}:
            return Control("choice", (only,))
        case {"type": "boolean"}:
            return Control("checkbox")
        case {"type": "integer" | "number" as kind}:
            least = value.get("minimum", value.get("exclusiveMinimum"))
            most = value.get("maximum", value.get("exclusiveMaximum"))
            return Control("number", least=least, most=most, whole=kind == "integer")
        case {"type": "array" | "object"}:
            return Control("json")
        case {"maxLength": longest} if longest > _LONGEST_LINE:
            return Control("prose")
        # A string that is free to be any column's name, and no longer, is taken to name one.
        case {"type": "string"} if value.get("maxLength", usual_length) == LONGEST_NAME:
            return Control("column")
    return Control("text")
