"""A campaign as a job's input: its answers for `label`, and its finished labels as a target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.methods.campaigns.audits import audited_accuracy
from hotwash.methods.campaigns.labels import known_label
from hotwash.methods.campaigns.ledger import Ledger
from hotwash.methods.campaigns.pool import Runs, rows_of
from hotwash.models.file import from_bytes
from hotwash.schemas.analysis import AnalysisParams, SelectionParams
from hotwash.schemas.base import Label, Schema
from hotwash.schemas.campaigns import COLUMN_PREFIX
from hotwash.schemas.columns import ColumnType, Role
from hotwash.schemas.labeling import LabelParams
from hotwash.store import campaigns, jobs
from hotwash.store.database import Database
from hotwash.tables.table import Table


class PinnedAnswers(Schema):
    campaign_id: int
    campaign: str
    entries: int
    """The length of the campaign's record at submission."""
    audits: int


class PinnedLabels(Schema):
    campaign_id: int
    column: str
    job: str
    """The `label` job whose table holds the labels."""
    only: Label | None
    """The label that the column says yes or no to, if it does not hold the labels themselves."""
    ignore: list[str]


def pin_answers(db: Database, dataset: str, params: LabelParams) -> PinnedAnswers | None:
    """The answers that a `label` job reads, or None if it reads a target column."""
    if params.target is not None:
        if params.campaign is not None:
            raise InvalidInput("Name either a campaign or a target column, and not both.")
        return None
    name = _campaign_on(db, dataset, params.campaign)
    if chosen := params.model_dump(
        include=set(SelectionParams.model_fields), exclude_defaults=True
    ):
        raise InvalidInput(
            f"Campaign {name!r} has its own roles and filter; drop {listed(chosen)}."
        )
    with campaigns.reading(db, name) as record:
        return PinnedAnswers(
            campaign_id=record.id,
            campaign=name,
            entries=record.length(),
            audits=len(record.audits()),
        )


def with_answers(
    db: Database, table: Table, pinned: PinnedAnswers, params: AnalysisParams
) -> tuple[Table, LabelParams, dict[str, Any]]:
    """The table with the answers as a column, the campaign's parameters, and what else `label`
    takes. A method or seed that the job sets to other than its default replaces the campaign's."""
    with campaigns.reading(db, pinned.campaign_id) as record:
        settings, start_model = record.settings, record.start_model()
        ledger = Ledger(record.answers_after(0)[: pinned.entries])
        audits = record.audits()[: pinned.audits]
    runs, target = Runs(table, settings), COLUMN_PREFIX + pinned.campaign
    column = runs.label_column(ledger, target)
    if not column.count():
        raise InvalidInput(
            f"Campaign {pinned.campaign!r} has no labels yet; label a few runs first."
        )
    own = params.model_dump(exclude_defaults=True) | {"target": target}
    merged = LabelParams(**settings.pool_params() | own)
    # An audit says nothing of a model that another method learns from the same answers.
    audited = (merged.method, merged.tri_training) == (settings.method, settings.tri_training)
    accuracy = audited_accuracy(audits, runs, ledger) if audited else None
    notes = [accuracy.statement] if accuracy else []
    further = {
        "earlier": from_bytes(start_model) if start_model else None,
        "audit": accuracy and accuracy.audit,
    }
    return _with_column(table, column, notes), merged, further


def pin_labels(db: Database, dataset: str, targets: Sequence[str]) -> list[PinnedLabels]:
    """The result behind each target named `campaign:NAME` or `campaign:NAME=LABEL`."""
    pinned = []
    for column in targets:
        if column.startswith(COLUMN_PREFIX):
            name, equals, label = column.removeprefix(COLUMN_PREFIX).partition("=")
            with campaigns.reading(db, _campaign_on(db, dataset, name)) as record:
                settings, result = record.settings, record.result()
            if result is None:
                raise InvalidInput(f"Campaign {name!r} has no result yet; finish it first.")
            pinned.append(
                PinnedLabels(
                    campaign_id=record.id,
                    column=column,
                    job=result.id,
                    only=known_label(settings.labels, label) if equals else None,
                    ignore=settings.kept_out,
                )
            )
    return pinned


def with_labels(db: Database, table: Table, pinned: PinnedLabels) -> Table:
    labels = result_beside(db, table, pinned.job)
    column, by_model = labels.get_column("label"), (labels.get_column("source") == "model").sum()
    note = (
        f"Of the {column.count():,} labels in {pinned.column!r}, {by_model:,} are the model's and "
        f"{column.count() - by_model:,} are experts' (job {pinned.job})."
    )
    if pinned.only is not None:
        column = column == pinned.only
    # The labels that the campaign started from would explain its labels all too well.
    ignored: dict[str, Role] = dict.fromkeys(pinned.ignore, "ignore")
    table = replace(table, roles=table.roles | ignored)
    return _with_column(table, column.alias(pinned.column), [note])


def result_beside(db: Database, table: Table, job_id: str) -> pl.DataFrame:
    """A `label` job's table, lined up with the dataset's runs. Those it did not label are blank."""
    labels = pl.read_parquet(jobs.result_table(db, job_id))
    rows = pl.Series("row", rows_of(table), dtype=labels.schema["row"])
    return rows.to_frame().join(labels, on="row", how="left", maintain_order="left")


def _campaign_on(db: Database, dataset: str, name: str | None) -> str:
    """The named campaign of the dataset, or else its only one."""
    names = [campaign.name for campaign in campaigns.list_campaigns(db, dataset)]
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    fault = (
        "Name a target column or a campaign" if name is None else f"There is no campaign {name!r}"
    )
    raise InvalidInput(f"{fault}; the campaigns on dataset {dataset!r} are {listed(names)}.")


def _with_column(table: Table, column: pl.Series, notes: list[str]) -> Table:
    types: dict[str, ColumnType] = {**table.types, column.name: "category"}
    frame = table.frame.with_columns(column)
    return replace(table, frame=frame, types=types, notes=table.notes + notes)
