"""A finished campaign's labels, beside the runs that its dataset still has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from hotwash.analyses.labeling.run_index import rows_of
from hotwash.errors import Conflict
from hotwash.jobs.campaign_inputs import result_of
from hotwash.schemas.analysis import SelectionParams
from hotwash.schemas.campaigns import Answer, NewCampaign
from hotwash.schemas.labeling import LABEL_COLUMNS, PoolParams, Share
from hotwash.store import campaigns, datasets
from hotwash.store.database import Database
from hotwash.tables.outputs import beside
from hotwash.tables.roles import given_roles
from hotwash.tables.selection import select
from hotwash.tables.table import Table
from hotwash.tables.where import matches


def export(db: Database, name: str, where: str | None = None) -> pl.DataFrame:
    """Each labeled run's own columns, and then its `row`, `label`, `confidence` and `source`."""
    _, table, labels = _labeled(db, name)
    frame = beside(table.frame, labels)
    return frame.filter(matches(frame, where)) if where else frame


def shares(db: Database, name: str, by: Sequence[str]) -> list[Share]:
    """Each label's share of all runs, and then of each group of the `by` columns."""
    from hotwash.analyses.labeling.shares import group_rows, label_shares

    settings, table, labels = _labeled(db, name)
    for column in by:
        table.column(column)
    selection = select(table, SelectionParams())
    given = np.column_stack([labels["label"] == label for label in settings.labels])
    confidence = labels["confidence"].to_numpy()[:, None]
    # Any other label may hold all of the remaining doubt, so with many the intervals err wide.
    doubt = np.minimum(1 - confidence, np.nextafter(confidence, 0))
    chances = np.where(given, confidence, doubt)
    by_expert = (labels["source"] == "expert").to_numpy()
    groups = group_rows(selection, by)
    return label_shares(groups, settings.labels, chances, by_expert, selection.groups)


def record_table(db: Database, name: str) -> pl.DataFrame:
    """The whole record of answers, oldest first."""
    with campaigns.reading(db, name) as record:
        entries = [vars(entry) for entry in record.answers_after(0)]
    return pl.DataFrame(entries, schema=list(Answer.model_fields), infer_schema_length=None)


def _labeled(db: Database, name: str) -> tuple[NewCampaign, Table, pl.DataFrame]:
    """The settings, the labeled runs with the campaign's roles, and their `LABEL_COLUMNS`."""
    with campaigns.reading(db, name) as record:
        settings, job = record.settings, record.result()
    if job is None:
        raise Conflict(f"Campaign {name!r} has no result yet; finish it first.")
    table = datasets.load(db, datasets.snapshot(db, settings.dataset))
    result = result_of(db, table, job.id)
    labels = result.select(LABEL_COLUMNS)
    roles = given_roles(table, PoolParams(**settings.pool_params()))
    if result.columns == LABEL_COLUMNS:
        frame = table.frame[np.searchsorted(rows_of(table), labels["row"].to_numpy())]
        return settings, replace(table, frame=frame, roles=roles, positions=labels["row"]), labels
    # Each run had several rows, and the job's table holds the summary that it labeled.
    roles |= {name: "ignore" for name, role in roles.items() if role == "step"}
    return settings, Table(result.drop(LABEL_COLUMNS), roles=roles, positions=labels["row"]), labels
