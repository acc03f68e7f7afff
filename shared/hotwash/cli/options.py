"""Command-line options that follow from a schema's fields."""

import functools
import inspect
from collections.abc import Callable, Collection
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from hotwash.errors import InvalidInput

Command = Callable[..., None]

AsJson = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]


def schema_options(
    parameter: str, schema: type[BaseModel], skip: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command one option for each of a schema's fields.

    The command's `parameter` receives a dict of those that the user gave, for `validated`. A list
    is a repeated option, and a dict is a repeated `NAME=VALUE` or `NAME=A,B`.
    """
    # A schema's own fields come last, and are the ones that users look for first.
    own = inspect.get_annotations(schema)
    names = sorted((n for n in schema.model_fields if n not in skip), key=lambda n: n not in own)
    fields = {name: schema.model_fields[name] for name in names}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            values = {name: arguments.pop(f"{parameter}_{name}") for name in fields}
            given = {
                name: _parsed(name, fields[name], value)
                for name, value in values.items()
                if value is not None and value != []
            }
            command(**arguments, **{parameter: given})

        parameters: list[inspect.Parameter] = []
        for old in inspect.signature(command).parameters.values():
            if old.name == parameter:
                parameters += [_parameter(parameter, name, field) for name, field in fields.items()]
            else:
                parameters.append(old.replace(kind=old.KEYWORD_ONLY))
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {new.name: new.annotation for new in parameters}
        return wrapper

    return decorate


def _flag(name: str, field: FieldInfo) -> str:
    extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    return "--" + str(extra.get("option", name)).replace("_", "-")


def _choices(annotation: Any) -> list[Any]:
    """The types that a field may have, without None and without constraints."""
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for part in get_args(annotation) for choice in _choices(part)]
    return [] if annotation is NoneType else [annotation]


def _parameter(prefix: str, name: str, field: FieldInfo) -> inspect.Parameter:
    kind, flag = _choices(field.annotation)[0], _flag(name, field)
    origin = get_origin(kind)
    # Values stay text until the schema reads them, so every interface words a mistake alike.
    annotation: Any = list[str] if origin in (list, dict) else str
    metavar: str | None = {int: "N", float: "NUMBER"}.get(kind, "TEXT")
    if kind is bool:
        annotation, flag, metavar = bool, f"{flag}/--no-{flag[2:]}", None
    elif origin is Literal:
        metavar = "|".join(map(str, get_args(kind)))
    elif origin is dict:
        metavar = "NAME=A,B" if _holds_lists(kind) else "NAME=VALUE"
    hint = " ".join((field.description or "").replace("`", "").split())
    if field.is_required():
        hint += " [required]"
    elif field.default_factory is None and field.default is not None:
        hint += f" [default: {field.default}]"
    option = typer.Option(flag, help=hint, metavar=metavar, show_default=False)
    return inspect.Parameter(
        f"{prefix}_{name}",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[annotation | None, option],
    )


def _holds_lists(kind: Any) -> bool:
    return get_origin(_choices(get_args(kind)[1])[0]) is list


def _parsed(name: str, field: FieldInfo, value: Any) -> Any:
    kind = _choices(field.annotation)[0]
    if get_origin(kind) is Literal:
        return {str(choice): choice for choice in get_args(kind)}.get(value, value)
    if get_origin(kind) is not dict:
        return value
    pairs: dict[str, Any] = {}
    for pair in value:
        key, equals, text = pair.rpartition("=")
        if not equals:
            raise InvalidInput(f"{_flag(name, field)} takes NAME=VALUE, not {pair!r}.")
        pairs[key] = [*pairs.get(key, []), *text.split(",")] if _holds_lists(kind) else text
    return pairs
