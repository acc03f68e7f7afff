"""What an expert does: take a run, answer, and take an answer back."""

from collections.abc import Sequence
from typing import Any

from hotwash.campaigns.advice import STOPS
from hotwash.campaigns.labels import known_label
from hotwash.campaigns.standing import Standing
from hotwash.errors import Conflict, Forbidden, InvalidInput, NotFound, Unavailable
from hotwash.schemas.campaigns import Answer, AnswerReceipt, NewAnswer, NextRun, Run
from hotwash.schemas.tokens import Caller
from hotwash.store import campaigns
from hotwash.store.campaigns import Record
from hotwash.store.database import Database
from hotwash_orchestrator.campaigns.cache import CachedCampaign

_MOST_TRIES = 12
_ALL_OUT = "The remaining runs are with other experts; ask again in a while."
_CLOSED = "The campaign is finished."


def next_run(cached: CachedCampaign, expert: str, besides: Sequence[int] = ()) -> NextRun:
    """Reserve a run for the expert. Asked again before an answer, it is the same run."""
    with cached.lock:
        row = _reserve(cached, expert, besides)
        if row is None:
            cached.refresh(at_once=True)
            row = _reserve(cached, expert, besides)
        progress = cached.progress()
        if row is not None:
            return NextRun(**vars(progress), **vars(cached.loaded.spreads.run(row)))
    stopped = STOPS[progress.stop_reason] if progress.stop_reason else _ALL_OUT
    closed = progress.state in ("finishing", "finished")
    return NextRun(**vars(progress), message=_CLOSED if closed else stopped)


def answer(
    cached: CachedCampaign, new: NewAnswer, caller: Caller, key: str | None = None
) -> AnswerReceipt:
    """Record an answer on any run of the dataset. One that is sent again is stored once."""
    if new.ruling and not caller.may_act_as("analyst"):
        raise Forbidden("Only an analyst can give a ruling; send the label without it.")
    with cached.lock:
        require_run(cached, new.row)
        with cached.writing() as (record, standing):
            kind = "unsure" if new.unsure else "ruling" if new.ruling else "label"
            label = None if new.label is None else known_label(record.settings.labels, new.label)
            said = {"row": new.row, "kind": kind, "label": label, "note": new.note}
            stored = _sent_before(record, caller.name, key, said)
            if stored is None:
                took = _release(record, standing, caller.name, new.row)
                seconds = took if new.seconds is None else new.seconds
                # With a key, even a repeat is stored, so that a late retry of it is recognised.
                stored = (None if key else _repeated(standing, caller.name, said)) or record.append(
                    **said, expert=caller.name, seconds=seconds, idempotency_key=key or None
                )
        return AnswerReceipt(**vars(stored), **vars(cached.progress()))


def undo(
    cached: CachedCampaign, number: int | None, caller: Caller, key: str | None = None
) -> AnswerReceipt:
    """Take an answer back. The caller's own run is reserved again, and is the next they get."""
    with cached.lock:
        with cached.writing() as (record, standing):
            said = {"kind": "undo"} | ({"undoes": number} if number else {})
            stored = _sent_before(record, caller.name, key, said)
            if stored is None:
                entry = _to_undo(standing, number, caller)
                values = {"row": entry.row, "undoes": entry.number, "idempotency_key": key or None}
                stored = record.append(kind="undo", expert=caller.name, **values)
                run_row = standing.pool.index.run_row
                others = {run_row(row) for holder, row in record.holds() if holder != caller.name}
                if entry.expert == caller.name and run_row(entry.row) not in others:
                    record.hold(caller.name, entry.row)
        return AnswerReceipt(**vars(stored), **vars(cached.progress()))


def show_run(cached: CachedCampaign, row: int, caller: Caller) -> Run:
    """Any run for an analyst. An expert can look again at those they have answered."""
    with cached.lock:
        require_run(cached, row)
        with cached.reading() as (_, standing):
            if not (
                caller.may_act_as("analyst") or caller.name in standing.ledger.case(row).opinions
            ):
                raise Forbidden(f"You have not answered run {row}; ask for your next run.")
        return cached.loaded.spreads.run(row)


def history(db: Database, name: str, caller: Caller, limit: int, offset: int) -> list[Answer]:
    """The record, newest first. Experts see only their own entries."""
    with campaigns.reading(db, name) as record:
        return record.latest(None if caller.may_act_as("analyst") else caller.name, limit, offset)


def require_run(cached: CachedCampaign, row: int) -> None:
    if row not in cached.loaded.pool.index:
        cached.refresh(at_once=True)
    if row not in cached.loaded.pool.index:
        raise InvalidInput(f"The dataset has no run at row {row}, or it has been withdrawn.")


def _reserve(cached: CachedCampaign, expert: str, besides: Sequence[int]) -> int | None:
    """The model chooses outside any transaction, so another orchestrator may take its run first."""
    chosen: list[int] = []
    for tries in range(_MOST_TRIES):
        with cached.writing() as (record, standing):
            if record.state(None) != "open":
                return None
            # A run that has gained steps goes by another row than it was reserved under.
            holds, run_row = record.holds(), standing.pool.index.run_row
            held, shown = {run_row(row) for _, row in holds}, set(map(run_row, besides))
            own = [row for holder, row in holds if holder == expert and row in standing.pool]
            row = next((run_row(row) for row in own if run_row(row) not in shown), None)
            if row is None:
                waiting = (row for row in standing.waiting_for(expert) if row not in held)
                row = next(waiting, None)
            if row is None:
                if not standing.has_room(held) or (taken := standing.taken(held)).all():
                    return None
                row = next((row for row in chosen if not taken[standing.pool.position(row)]), None)
            if row is not None:
                keep = [other for other in own if run_row(other) in shown - {row}]
                record.hold(expert, row, keep)
                return row
        chosen = standing.pool.labeler(standing.ledger).ask(1 + tries, [*held, *standing.unsure])
    raise Unavailable("Other experts took every run that was chosen for you; ask again.")


def _release(record: Record, standing: Standing, expert: str, row: int) -> float | None:
    """Free a run, and say how long the expert had it. One fetched ahead waits its turn first."""
    index = standing.pool.index
    if index.merged:
        own = (held for holder, held in record.holds() if holder == expert)
        row = next((held for held in own if index.run_row(held) == index.run_row(row)), row)
    times = record.release(expert, row)
    if times is None:
        return None
    since, now = times
    previous = standing.ledger.latest_by(expert)
    return round(max(0.0, now - max(since, previous.at.timestamp() if previous else 0.0)), 3)


def _sent_before(
    record: Record, expert: str, key: str | None, said: dict[str, Any]
) -> Answer | None:
    earlier = record.answer_with_key(expert, key)
    if earlier and not _says(earlier, said):
        raise Conflict(f"The Idempotency-Key {key!r} was used for another answer; use a new one.")
    return earlier


def _repeated(standing: Standing, expert: str, said: dict[str, Any]) -> Answer | None:
    """The last entry on the run, if it is this same answer by this expert."""
    own = [entry for entry in standing.ledger.case(said["row"]).entries if entry.expert == expert]
    return own[-1] if own and _says(own[-1], said) else None


def _says(entry: Answer, said: dict[str, Any]) -> bool:
    return all(getattr(entry, field) == value for field, value in said.items())


def _to_undo(standing: Standing, number: int | None, caller: Caller) -> Answer:
    ledger = standing.ledger
    if number is None:
        if (latest := ledger.latest_by(caller.name)) is None:
            raise Conflict("You have no answer to undo.")
        return latest
    entry = ledger.entries[number - 1] if number <= len(ledger) else None
    if entry is None or not (entry.expert == caller.name or caller.may_act_as("analyst")):
        raise NotFound(f"There is no answer {number} of yours.")
    if not ledger.stands(entry):
        raise Conflict(f"Entry {number} is no answer, or has already been undone.")
    return entry
