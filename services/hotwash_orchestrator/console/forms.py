"""A form's fields from a schema, so that a new parameter needs no change to the console."""

import json
from collections.abc import Collection

from hotwash.schemas.analysis import AnalysisParams, SelectionParams
from hotwash.schemas.fields import Field, fields_of
from hotwash.schemas.jobs import Job
from hotwash.schemas.registry import analysis_of
from hotwash.store import datasets
from hotwash.store.database import Database

_FIRST_FIELDS = 3


def sections(schema: type[AnalysisParams], first: Collection[str] = ()) -> dict[str, list[Field]]:
    """The fields to show at once, under no title, and the others by the section that hides them.

    Unless `first` names them, those are the required ones and the first few of the schema's own.
    """
    fields = fields_of(schema)
    own = [name for name, field in fields.items() if field.own]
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
