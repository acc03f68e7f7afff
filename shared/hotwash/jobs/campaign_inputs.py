"""A campaign as a job's input: its answers for `label`, and its finished labels as a target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from hotwash.analyses.labeling.pool import places_in
from hotwash.analyses.labeling.run_index import rows_of
from hotwash.analyses.model_file import from_bytes
from hotwash.campaigns.audits import audited_accuracy
from hotwash.campaigns.labels import known_label
from hotwash.campaigns.pool import Runs
from hotwash.errors import InvalidInput, listed
from hotwash.schemas.analysis import EVERY_ROW, AnalysisParams, SelectionParams
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.base import Label, Schema
from hotwash.schemas.campaigns import COLUMN_PREFIX, NewCampaign
from hotwash.schemas.columns import ColumnType, Role
from hotwash.schemas.labeling import LABEL_COLUMNS, LabelParams
from hotwash.store import campaigns, jobs
from hotwash.store.database import Database
from hotwash.tables.table import Table

# The roles that say which rows are one run.
_OF_RUNS = ("id", "scenario", "seed", "step", "entity")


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
    settings: NewCampaign | None = None
    """The campaign's. Release 0.2.0 did not store them, and labeled only single rows."""
    rows: int = 0
    """How many rows the dataset had when `job` read it."""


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
        settings = record.settings
        start_model = record.start_model()
        entries = record.answers_after(0)[: pinned.entries]
        audits = record.audits()[: pinned.audits]
    runs, target = Runs(table, settings), COLUMN_PREFIX + pinned.campaign
    ledger, audits = runs.ledger(entries), runs.samples(audits)
    column = runs.label_column(ledger, target)
    if not column.count():
        raise InvalidInput(
            f"Campaign {pinned.campaign!r} has no labels yet; label a few runs first."
        )
    own = params.model_dump(exclude_defaults=True) | {"target": target}
    merged = LabelParams(**settings.pool_params() | own)
    # An audit says nothing of a model that another method learns from the same answers.
    how = ("method", "tri_training", "learn_from")
    audited = all(getattr(merged, name) == getattr(settings, name) for name in how)
    accuracy = audited_accuracy(audits, runs, ledger) if audited else None
    notes = [accuracy.statement] if accuracy else []
    further = {
        "earlier": from_bytes(start_model) if start_model else None,
        "audit": accuracy and accuracy.audit,
    }
    # With the answers ignored, the job finds the structure and the inputs that the campaign found.
    table = replace(table, roles=table.roles | {target: "ignore"})
    return _with_column(table, column, notes), merged, further


def pin_labels(db: Database, dataset: str, targets: Sequence[str]) -> list[PinnedLabels]:
    """The result behind each target named `campaign:NAME` or `campaign:NAME=LABEL`."""
    pinned = []
    for column in targets:
        if column.startswith(COLUMN_PREFIX):
            name, equals, label = column.removeprefix(COLUMN_PREFIX).partition("=")
            with campaigns.reading(db, _campaign_on(db, dataset, name)) as record:
                settings = record.settings
                result = record.result()
            if result is None:
                raise InvalidInput(f"Campaign {name!r} has no result yet; finish it first.")
            pinned.append(
                PinnedLabels(
                    campaign_id=record.id,
                    column=column,
                    job=result.id,
                    only=known_label(settings.labels, label) if equals else None,
                    ignore=settings.kept_out,
                    settings=settings,
                    rows=result.input["snapshot"]["rows"],
                )
            )
    return pinned


def with_labels(
    db: Database, table: Table, pinned: PinnedLabels, params: AnalysisParams
) -> tuple[Table, AnalysisParams]:
    """The table with the labels as a column, and the parameters that read it as experts saw it."""
    labels = result_of(db, table, pinned.job)
    by_model = (labels.get_column("source") == "model").sum()
    note = (
        f"Of the {labels.height:,} labels in {pinned.column!r}, {by_model:,} are the model's and "
        f"{labels.height - by_model:,} are experts' (job {pinned.job})."
    )
    # The labels that the campaign started from would explain its labels all too well.
    roles: dict[str, Role] = dict.fromkeys(pinned.ignore, "ignore")
    # A verdict holds still through a run, and could pass for one of its settings.
    roles[pinned.column] = "outcome"
    is_target = pinned.column in params.needs().targets
    if pinned.settings is None or labels.columns == LABEL_COLUMNS:
        column = _beside_rows(labels, table)
        is_cut = not is_target and column.has_nulls()
    else:
        runs = Runs(table, pinned.settings)
        column, is_cut = _on_judged_rows(labels, runs, pinned.rows)
        is_cut |= not is_target and column.has_nulls()
        declared = runs.selection.structure.declared
        roles |= {name: role for name, role in declared.items() if role in _OF_RUNS}
        params = _one_row_for_each_run(params, pinned.settings, pinned.column)
    if is_cut:
        labeled = f'"{pinned.column.replace('"', '""')}" IS NOT NULL'
        where = f"({params.where}) AND {labeled}" if params.where else labeled
        params = params.model_copy(update={"where": where})
    if pinned.only is not None:
        column = column == pinned.only
    table = replace(table, roles=table.roles | roles)
    kind: ColumnType = "category"
    if is_target and params.needs().target_type == "number" and column.dtype != pl.String:
        column, kind = column.cast(pl.Float64), "number"
    return _with_column(table, column.alias(pinned.column), [note], kind), params


def result_of(db: Database, table: Table, job_id: str) -> pl.DataFrame:
    """A `label` job's table, without the runs whose `row` the dataset no longer has."""
    labels = pl.read_parquet(jobs.result_table(db, job_id))
    return labels.filter(places_in(rows_of(table), labels["row"].to_numpy()) >= 0)


def _beside_rows(labels: pl.DataFrame, table: Table) -> pl.Series:
    """Each row's label. Those that the job did not label are blank."""
    return _gathered(labels["label"], places_in(labels["row"].to_numpy(), rows_of(table)))


def _on_judged_rows(labels: pl.DataFrame, runs: Runs, rows: int) -> tuple[pl.Series, bool]:
    """Each run's label, on those of its rows that the job read, and whether any run has others.

    The others are steps that the campaign's filter leaves out, or that were pushed later.
    """
    index = runs.index
    kept = runs.selection.kept
    # The extra last place takes the labels of runs that have left the pool.
    label_of_run = np.full(len(runs) + 1, -1)
    label_of_run[runs.positions(labels["row"])] = np.arange(labels.height)
    label_of_run[-1] = -1
    of_row = label_of_run[runs.positions(index.all_rows)]
    was_read = np.zeros(len(of_row), dtype=bool)
    was_read[kept] = index.all_rows[kept] < rows
    column = _gathered(labels["label"], np.where(was_read, of_row, -1))
    return column, bool((of_row[~was_read] >= 0).any())


def _gathered(column: pl.Series, places: IntArray) -> pl.Series:
    return column.gather(pl.Series(places).replace(-1, None))


def _one_row_for_each_run(
    params: AnalysisParams, settings: NewCampaign, column: str
) -> AnalysisParams:
    """The campaign's summary, unless the job has its own. A label is never summed."""
    if params.per_run == [EVERY_ROW]:
        return params
    per_run = params.per_run or settings.per_run or ["last"]
    if "sum" in per_run:
        per_run = [*per_run, f"{column}=last"]
    return params.model_copy(update={"per_run": per_run})


def _campaign_on(db: Database, dataset: str, name: str | None) -> str:
    """The named campaign of the dataset, or else its only one."""
    names = [campaign.name for campaign in campaigns.list_campaigns(db, dataset)]
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    fault = (
        "Name a target column or a campaign" if name is None else f"There is no campaign {name!r}"
    )
    raise InvalidInput(f"{fault}; the campaigns on dataset {dataset!r} are {listed(names)}.")


def _with_column(
    table: Table, column: pl.Series, notes: list[str], kind: ColumnType = "category"
) -> Table:
    types = {**table.types, column.name: kind}
    frame = table.frame.with_columns(column)
    return replace(table, frame=frame, types=types, notes=table.notes + notes)
