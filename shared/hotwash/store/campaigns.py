"""Campaigns, and the answers, reservations and audits that belong to each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from hotwash.errors import Conflict, NotFound
from hotwash.schemas.analysis import EVERY_ROW
from hotwash.schemas.campaigns import (
    Answer,
    AuditSample,
    CampaignState,
    CampaignSummary,
    NewCampaign,
    StopReason,
)
from hotwash.schemas.jobs import UNFINISHED, JobState
from hotwash.store.database import Database, Now
from hotwash.store.tables import campaign_answers as answers
from hotwash.store.tables import campaign_audits as audits
from hotwash.store.tables import campaign_holds as holds
from hotwash.store.tables import campaigns, datasets, jobs

_CAMPAIGNS = sa.select(
    *(column for column in campaigns.c if column.name != "start_model"),
    jobs.c.state.label("job_state"),
    jobs.c.error.label("job_error"),
).outerjoin(jobs, jobs.c.id == campaigns.c.job_id)
# Every transaction asks these, and building a statement takes longer than running it.
_BY_NAME = _CAMPAIGNS.where(campaigns.c.name == sa.bindparam("campaign"))
_BY_ID = _CAMPAIGNS.where(campaigns.c.id == sa.bindparam("campaign"))
_ANSWERS = sa.select(*(answers.c[name] for name in Answer.model_fields)).where(
    answers.c.campaign_id == sa.bindparam("campaign")
)
_LATER_ANSWERS = _ANSWERS.where(answers.c.number > sa.bindparam("after")).order_by(answers.c.number)
_AUDITS = (
    sa.select(*(audits.c[name] for name in AuditSample.model_fields))
    .where(audits.c.campaign_id == sa.bindparam("campaign"))
    .order_by(audits.c.number)
)

# Release 0.2.0 stored neither. Its experts judged single rows, and its model read the settings too.
_AS_IN_FIRST_RELEASE = {"per_run": [EVERY_ROW], "learn_from": "all"}


class Record:
    """One campaign's rows, within a transaction."""

    def __init__(self, connection: sa.Connection, row: sa.Row[*tuple[Any, ...]]) -> None:
        self._connection, self._row = connection, row
        self.id: int = row.id
        self.settings = NewCampaign.model_validate(_AS_IN_FIRST_RELEASE | row.settings)
        self.job_id: str | None = row.job_id if row.job_state else None
        self.job_state: JobState | None = row.job_state
        self.job_error: str | None = row.job_error

    def state(self, stop_reason: StopReason | None) -> CampaignState:
        if self.job_state == "succeeded":
            return "finished"
        return "finishing" if self.job_state in UNFINISHED else "stopped" if stop_reason else "open"

    def summary(self) -> CampaignSummary:
        """The campaign as it stood when it was last served."""
        return CampaignSummary(
            **self.settings.model_dump(include={"name", "dataset", "labels", "criteria"}),
            state=self.state(self._row.stop_reason),
            stop_reason=self._row.stop_reason,
            labeled=self._row.labeled,
            created_by=self._row.created_by,
            created_at=self._row.created_at,
        )

    def update(self, **values: Any) -> None:
        self._connection.execute(campaigns.update().filter_by(id=self.id).values(values))

    def start_model(self) -> bytes | None:
        return self._connection.scalar(sa.select(campaigns.c.start_model).filter_by(id=self.id))

    def length(self) -> int:
        last = sa.select(sa.func.max(answers.c.number)).filter_by(campaign_id=self.id)
        return self._connection.scalar(last) or 0

    def answers_after(self, number: int) -> list[Answer]:
        return self._answers(_LATER_ANSWERS, after=number)

    def latest(self, expert: str | None, limit: int, offset: int) -> list[Answer]:
        """The newest entries first: everyone's, or one expert's."""
        query = _ANSWERS if expert is None else _ANSWERS.filter_by(expert=expert)
        return self._answers(query.order_by(answers.c.number.desc()).limit(limit).offset(offset))

    def answer_with_key(self, expert: str, key: str | None) -> Answer | None:
        if not key:
            return None
        found = self._answers(_ANSWERS.filter_by(expert=expert, idempotency_key=key))
        return found[0] if found else None

    def append(self, **values: Any) -> Answer:
        """Add an entry. The campaign's lock makes the numbers gapless and in order of commit."""
        if values.get("label") is not None:
            values["label"] = self.settings.labels.index(values["label"])
        entry = {"campaign_id": self.id, "number": self.length() + 1, "at": Now(), **values}
        insert = answers.insert().values(entry).returning(*_ANSWERS.selected_columns)
        return self._answer(self._connection.execute(insert).one())

    def holds(self) -> list[tuple[str, int]]:
        """Each expert and run of the reservations that have not run out, oldest first."""
        live = holds.c.since > Now() - 60 * self.settings.hold_minutes
        query = sa.select(holds.c.expert, holds.c.row).filter_by(campaign_id=self.id).where(live)
        return [(e, row) for e, row in self._connection.execute(query.order_by(holds.c.since))]

    def hold(self, expert: str, row: int, keep: Sequence[int] = ()) -> None:
        """Reserve a run from now, and free the expert's other runs but those in `keep`."""
        own = holds.delete().filter_by(campaign_id=self.id, expert=expert)
        self._connection.execute(own.where(holds.c.row.not_in(keep)))
        values = {"campaign_id": self.id, "expert": expert, "row": row, "since": Now()}
        self._connection.execute(holds.insert().values(values))

    def release(self, expert: str, row: int) -> tuple[float, float] | None:
        """End a reservation, and return when it began and the time now."""
        ended = holds.delete().filter_by(campaign_id=self.id, expert=expert, row=row)
        times = self._connection.execute(ended.returning(holds.c.since, Now())).first()
        return None if times is None else (times[0], times[1])

    def audits(self) -> list[AuditSample]:
        rows = self._connection.execute(_AUDITS, {"campaign": self.id})
        return [AuditSample(**row) for row in rows.mappings()]

    def add_audit(self, sample: AuditSample, by: str) -> None:
        origin = {"campaign_id": self.id, "started_by": by, "started_at": Now()}
        self._connection.execute(audits.insert().values(sample.model_dump() | origin))

    def cancel_audit(self, number: int) -> None:
        audit = audits.update().filter_by(campaign_id=self.id, number=number)
        self._connection.execute(audit.values(cancelled=True))

    def result(self) -> sa.Row[Any] | None:
        """The latest `label` job that succeeded."""
        query = jobs.select().filter_by(campaign_id=self.id, kind="label", state="succeeded")
        return self._connection.execute(query.order_by(jobs.c.submitted_at.desc()).limit(1)).first()

    def delete(self, force: bool) -> None:
        name = self.settings.name
        busy = sa.select(jobs.c.id).filter_by(campaign_id=self.id)
        if job := self._connection.scalar(busy.where(jobs.c.state.in_(UNFINISHED)).limit(1)):
            raise Conflict(f"Job {job} is using campaign {name!r}; wait for it or cancel it.")
        if not force and (self.length() or self.holds() or self.result()):
            raise Conflict(
                f"Campaign {name!r} is in use, with {self.length()} entries in its record; export "
                "what you need, then delete it with force."
            )
        self._connection.execute(campaigns.delete().filter_by(id=self.id))

    def _answers(self, query: sa.Executable, **values: int) -> list[Answer]:
        rows = self._connection.execute(query, {"campaign": self.id, **values})
        return [self._answer(row) for row in rows]

    def _answer(self, row: sa.Row[Any]) -> Answer:
        label = None if row.label is None else self.settings.labels[row.label]
        return Answer(**row._asdict() | {"label": label})


@contextmanager
def reading(db: Database, campaign: str | int) -> Iterator[Record]:
    """The campaign with this name or id."""
    with db.reading() as connection:
        yield _record(connection, campaign)


@contextmanager
def writing(db: Database, campaign: str | int) -> Iterator[Record]:
    """The campaign, locked against every other orchestrator until the block ends."""
    with db.writing() as connection:
        if not db.is_sqlite:
            lock = sa.select(campaigns.c.id).where(_is(campaign)).with_for_update(key_share=True)
            connection.execute(lock)
        yield _record(connection, campaign)


def add(db: Database, settings: NewCampaign, by: str, key: str | None, start: bytes | None) -> None:
    """Store a campaign. Sent again with the same `key`, it is stored once."""
    values = {
        "name": settings.name,
        "settings": settings.model_dump(mode="json"),
        "created_by": by,
        "idempotency_key": key or None,
    }
    dataset = sa.select(datasets.c.id).filter_by(name=settings.dataset)
    with db.writing() as connection:
        dataset_id = connection.scalar(dataset.with_for_update(read=True, key_share=True))
        if dataset_id is None:
            raise NotFound(f"There is no dataset {settings.dataset!r}.")
        insert = db.insert(campaigns).values(
            **values, dataset_id=dataset_id, start_model=start, created_at=Now()
        )
        if connection.scalar(insert.on_conflict_do_nothing().returning(campaigns.c.id)) is None:
            earlier = connection.execute(_CAMPAIGNS.where(_is(settings.name))).mappings().first()
            if not (key and earlier and all(earlier[name] == values[name] for name in values)):
                raise Conflict(f"There is already a campaign {settings.name!r}; use another name.")


def list_campaigns(db: Database, dataset: str | None = None) -> list[CampaignSummary]:
    """The newest campaigns first."""
    query = _CAMPAIGNS.order_by(campaigns.c.id.desc())
    if dataset is not None:
        query = query.join(datasets, datasets.c.id == campaigns.c.dataset_id)
        query = query.where(datasets.c.name == dataset)
    with db.reading() as connection:
        return [Record(connection, row).summary() for row in connection.execute(query).all()]


def _is(campaign: str | int) -> sa.ColumnElement[bool]:
    return (campaigns.c.name if isinstance(campaign, str) else campaigns.c.id) == campaign


def _record(connection: sa.Connection, campaign: str | int) -> Record:
    named = isinstance(campaign, str)
    row = connection.execute(_BY_NAME if named else _BY_ID, {"campaign": campaign}).first()
    if row is None:
        raise NotFound(f"There is no campaign {campaign!r}." if named else "The campaign is gone.")
    return Record(connection, row)
