"""A finished campaign's labels, beside the runs that its dataset still has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from hotwash.errors import Conflict
from hotwash.jobs.campaign_inputs import result_beside
from hotwash.schemas.analysis import SelectionParams
from hotwash.schemas.campaigns import Answer, NewCampaign
from hotwash.schemas.labeling import Share
from hotwash.store import campaigns, datasets
from hotwash.store.database import Database
from hotwash.tables.outputs import beside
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
    from hotwash.methods.labeling.shares import group_rows, label_shares

    settings, table, labels = _labeled(db, name)
    for column in by:
        table.column(column)
    roles = {k: v for k, v in settings.pool_params().items() if k in SelectionParams.model_fields}
    selection = select(table, SelectionParams(**roles | {"where": None}))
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
    with campaigns.reading(db, name) as record:
        settings, job = record.settings, record.result()
    if job is None:
        raise Conflict(f"Campaign {name!r} has no result yet; finish it first.")
    table = datasets.load(db, datasets.snapshot(db, settings.dataset))
    labels = result_beside(db, table, job.id)
    has_label = labels["label"].is_not_null()
    labels = labels.filter(has_label)
    return (
        settings,
        replace(table, frame=table.frame.filter(has_label), positions=labels["row"]),
        labels,
    )
