"""Command-line options that follow from a schema's fields."""

import functools
import inspect
import json
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from hotwash.errors import InvalidInput
from hotwash.schemas.fields import Field, fields_of

Command = Callable[..., None]

AsJson = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]


def schema_options(
    parameter: str, schema: type[BaseModel], skip: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command one option for each of a schema's fields.

    The command's `parameter` receives a dict of those that the user gave, for `validated`. A list
    is a repeated option, and a dict is a repeated `NAME=VALUE` or `NAME=A,B`.
    """
    # Users look first for a schema's own fields.
    ordered = sorted(fields_of(schema).values(), key=lambda field: not field.own)
    fields = {f"{parameter}_{field.name}": field for field in ordered if field.name not in skip}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {
                field.name: _parsed(field, typed)
                for name, field in fields.items()
                if (typed := arguments.pop(name)) not in (None, [])
            }
            command(**arguments, **{parameter: given})

        parameters: list[inspect.Parameter] = []
        for old in inspect.signature(command).parameters.values():
            if old.name == parameter:
                parameters += [_parameter(name, field) for name, field in fields.items()]
            else:
                parameters.append(old.replace(kind=old.KEYWORD_ONLY))
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {new.name: new.annotation for new in parameters}
        return wrapper

    return decorate


def _parameter(name: str, field: Field) -> inspect.Parameter:
    # Values stay text until the schema reads them, so every interface words a mistake alike.
    kind: Any = list[str] if field.entries else str
    flag, hint = field.flag, field.hint
    if field.control.type == "checkbox" and not field.entries:
        kind, flag = bool, f"{flag}/--no-{flag[2:]}"
    if field.required:
        hint += " [required]"
    elif field.default not in (None, [], {}):
        hint += f" [default: {field.default}]"
    metavar = None if kind is bool else _metavar(field)
    option = typer.Option(flag, help=hint, metavar=metavar, show_default=False)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _metavar(field: Field) -> str:
    control = field.control
    if field.key:
        return "NAME=A,B" if field.entries == "lists" else "NAME=VALUE"
    return {
        "choice": "|".join(map(str, control.choices)),
        "column": "COL",
        "json": "JSON",
        "number": "N" if control.whole else "NUMBER",
    }.get(control.type, "TEXT")


def _parsed(field: Field, typed: Any) -> Any:
    if field.entries is None:
        return _value(field, typed)
    if field.entries == "list":
        return [_value(field, text) for text in typed]
    pairs: dict[str, Any] = {}
    for pair in typed:
        key, equals, text = pair.rpartition("=")
        if not equals:
            raise InvalidInput(f"{field.flag} takes NAME=VALUE, not {pair!r}.")
        if field.entries == "lists":
            pairs.setdefault(key, []).extend(_value(field, part) for part in text.split(","))
        else:
            pairs[key] = _value(field, text)
    return pairs


def _value(field: Field, text: str) -> Any:
    if field.control.type != "json":
        return {str(choice): choice for choice in field.control.choices}.get(text, text)
    try:
        return json.loads(text)
    except ValueError:
        raise InvalidInput(f"{field.flag} takes JSON, not {text!r}.") from None
