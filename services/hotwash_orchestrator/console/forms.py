"""A form's fields from a schema, so that a new parameter needs no change to the console."""

import inspect
import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel

from hotwash.schemas.analysis import AnalysisParams, SelectionParams
from hotwash.schemas.jobs import Job
from hotwash.schemas.limits import LONGEST_NAME
from hotwash.schemas.registry import analysis_of
from hotwash.store import datasets
from hotwash.store.database import Database

JsonSchema = dict[str, Any]

_FIRST_FIELDS = 3
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Control:
    """The control for one value."""

    type: Literal["text", "column", "prose", "number", "checkbox", "choice"]
    choices: tuple[Any, ...] = ()
    least: float | None = None
    most: float | None = None
    whole: bool = False


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    hint: str
    required: bool
    default: Any
    control: Control
    entries: Literal["list", "map", "lists"] | None = None
    """How several values go together, if it takes several."""
    key: Control | None = None

    def rows(self, value: Any) -> list[tuple[Any, Any]]:
        """A collection's keys and values, one pair for each row of the form."""
        if self.entries == "lists":
            return [(key, item) for key, items in (value or {}).items() for item in items]
        return list(value.items() if isinstance(value, dict) else enumerate(value or ()))


@cache
def fields_of(schema: type[BaseModel]) -> dict[str, Field]:
    described = schema.model_json_schema()
    required = described.get("required", ())
    return {
        name: _field(name, field, name in required)
        for name, field in described["properties"].items()
    }


def sections(schema: type[AnalysisParams], first: Collection[str] = ()) -> dict[str, list[Field]]:
    """The fields to show at once, under no title, and the others by the section that hides them.

    Unless `first` names them, those are the required ones and the first few of the schema's own.
    """
    fields, own = fields_of(schema), list(inspect.get_annotations(schema))
    required = [name for name, field in fields.items() if field.required]
    shown = dict.fromkeys(first or [*required, *own[:_FIRST_FIELDS], "model", "method"])
    rest = sorted(fields.keys() - {*shown, *required}, key=[*own, *fields].index)
    reading = SelectionParams.model_fields
    return {
        "": [fields[name] for name in shown if name in fields],
        "More options": [fields[name] for name in rest if name not in reading],
        "Rows and columns to read": [fields[name] for name in rest if name in reading],
    }


def given_params(job: Job) -> dict[str, str]:
    """A job's parameters that differ from their defaults, as text."""
    usual = analysis_of(job.kind).params_schema.model_construct().model_dump(mode="json")
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in job.params.items()
        if value != usual.get(name)
    }


def column_choices(db: Database, dataset: str) -> dict[str, str | None]:
    """What a column picker offers: each name, with its role."""
    return {name: column.role for name, column in datasets.snapshot(db, dataset).columns.items()}


def _field(name: str, described: JsonSchema, required: bool) -> Field:
    value = _without_null(described)
    entries: Literal["list", "map", "lists"] | None = None
    key = None
    if value.get("type") == "object":
        key = Control("column" if described.get("columns", True) else "text")
        values = value.get("additionalProperties") or next(
            iter(value["patternProperties"].values())
        )
        entries, value = "map", _without_null(values)
    if value.get("type") == "array":
        entries, value = "lists" if entries else "list", _without_null(value["items"])
    label = name.replace("_", " ").capitalize()
    hint = " ".join(described.get("description", "").replace("`", "").split())
    default = described.get("default")
    return Field(name, label, hint, required, default, _control(value), entries, key)


def _without_null(described: JsonSchema) -> JsonSchema:
    choices = [choice for choice in described.get("anyOf", ()) if choice.get("type") != "null"]
    return described | choices[0] if len(choices) == 1 else described


def _control(value: JsonSchema) -> Control:
    usual_length = 0 if "pattern" in value else LONGEST_NAME
    match value:
        case {"enum": choices}:
            return Control("choice", tuple(choices))
        case {"type": "boolean"}:
            return Control("checkbox")
        case {"type": "integer" | "number" as kind}:
            least = value.get("minimum", value.get("exclusiveMinimum"))
            most = value.get("maximum", value.get("exclusiveMaximum"))
            return Control("number", least=least, most=most, whole=kind == "integer")
        case {"maxLength": longest} if longest > _LONGEST_LINE:
            return Control("prose")
        # A string that is free to be any column's name, and no longer, is taken to name one.
        case {"type": "string"} if value.get("maxLength", usual_length) == LONGEST_NAME:
            return Control("column")
    return Control("text")
