"""Each column's role: given by options, stored with the dataset, or recognised."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

import polars as pl

from hotwash.errors import InvalidInput, UnknownColumn
from hotwash.schemas.analysis import SelectionParams
from hotwash.schemas.columns import Role
from hotwash.tables.names import snake_case
from hotwash.tables.structure.vocabulary import SAVED_INDEX
from hotwash.tables.table import Table

_NUMBERED = r"(_?(id|no|nr|num|number|index|idx|name))?"
_SCENARIO = re.compile(rf"(scenario|design_?point){_NUMBERED}|(想定|场景)(编号)?")
_SEED = re.compile(
    rf"(\w+_)?seed|rng|random_state|(rep|replicate|replication|repetition){_NUMBERED}|(随机)?种子"
)
_ID = re.compile(r"(\w+_)?(id|uuid|guid)|\w*(编号|序号)")
_ID_IF_UNIQUE = re.compile(
    rf"(run|row|trial|case|record|sample){_NUMBERED}|no|{SAVED_INDEX.pattern}|"
)
_ANY_ROLE = re.compile("|".join(p.pattern for p in (_SCENARIO, _SEED, _ID, _ID_IF_UNIQUE)))
_MANY_IDS = 20
_LONG_COUNT = 50


def given_roles(table: Table, params: SelectionParams) -> dict[str, Role]:
    """The dataset's roles, overridden by wildcards, overridden in turn by exact names."""
    options: dict[Role, list[str]] = {
        "factor": params.factor,
        "outcome": params.outcome,
        "id": params.id,
        "scenario": params.scenario,
        "seed": params.seed_column,
        "step": params.step,
        "entity": params.entity,
        "ignore": params.ignore,
    }
    columns = table.frame.columns
    roles = {name: table.roles[name] for name in columns if name in table.roles}
    exact: dict[str, Role] = {}
    for role, patterns in options.items():
        for pattern in patterns:
            if pattern not in columns:
                roles.update(dict.fromkeys(expand([pattern], columns), role))
            elif exact.setdefault(pattern, role) != role:
                raise InvalidInput(
                    f"Column {pattern!r} is given two roles, {exact[pattern]} and {role}; keep one."
                )
    return roles | exact


def expand(patterns: Collection[str], columns: Collection[str]) -> list[str]:
    """The columns that names and wildcards stand for. Each must match something."""
    found: list[str] = []
    for pattern in patterns:
        names = [pattern] if pattern in columns else [c for c in columns if fnmatchcase(c, pattern)]
        if not names:
            raise UnknownColumn(pattern, columns)
        found += names
    return list(dict.fromkeys(found))


def recognised_role(column: pl.Series) -> Role | None:
    """The role of a plain id, scenario or seed. A measurement is never one, whatever its name."""
    name = snake_case(column.name)
    if _ANY_ROLE.fullmatch(name):
        if column.dtype.is_float() and not (column == column.round()).all():
            return None
        if _SCENARIO.fullmatch(name):
            return "scenario"
        if _SEED.fullmatch(name):
            return "seed"
        # A `plan_id` with three values is a setting, not an id.
        if _ID.fullmatch(name) and column.n_unique() >= min(len(column), _MANY_IDS):
            return "id"
        if _ID_IF_UNIQUE.fullmatch(name) and column.n_unique() > 0.9 * len(column):
            return "id"
        # Tables that were joined each bring their own index.
        if (
            SAVED_INDEX.fullmatch(name)
            and column.dtype.is_integer()
            and (column.diff() == 1).sum() > 0.9 * len(column)
        ):
            return "id"
    return "id" if _counts_rows(column) else None


def _counts_rows(column: pl.Series) -> bool:
    if not column.dtype.is_integer() or len(column) < _LONG_COUNT or column.has_nulls():
        return False
    first = column.item(0)
    spans_rows = first in (0, 1) and column.item(-1) - first == len(column) - 1
    return spans_rows and (column.diff() == 1).all()
