"""Takes pushes. Small ones that arrive while a commit is under way share the next one."""

import asyncio
import logging
from dataclasses import dataclass, field

import anyio

from hotwash.errors import HotwashError
from hotwash.schemas.datasets import Receipt
from hotwash.store.database import Database
from hotwash.store.datasets.batches import Push
from hotwash.store.datasets.compaction import compact
from hotwash.store.datasets.pushing import add_runs
from hotwash.store.datasets.row_log import Outcome, RowLog

_SMALL_BYTES = 16_384
_WIDEST_RUN_BYTES = 2**18
_LARGEST_GROUP = 500
_COMPACT_EVERY = 256
_MOST_LANES = 64
# Reading a large upload takes several times its size in memory.
_READERS = 4

log = logging.getLogger(__name__)


@dataclass
class _Lane:
    """The work in hand for one dataset."""

    row_log: RowLog
    waiting: list[tuple[Push, asyncio.Future[Outcome]]] = field(default_factory=list)
    committing: asyncio.Task[None] | None = None


def _is_small(body: bytes) -> bool:
    """A few runs, or one run of very many columns."""
    if len(body) <= _SMALL_BYTES:
        return True
    return len(body) <= _WIDEST_RUN_BYTES and body.count(b"{") <= 1 and body.count(b"\n") <= 2


def _compact_every(body: bytes) -> int:
    """How many pushes like this one the row log may hold."""
    return _COMPACT_EVERY * _SMALL_BYTES // max(len(body), _SMALL_BYTES)


class Intake:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lanes: dict[str, _Lane] = {}
        self._compacting: dict[str, asyncio.Task[None]] = {}
        self.readers = anyio.CapacityLimiter(_READERS)

    async def add(self, name: str, push: Push) -> Receipt:
        plain = push.options.model_fields_set <= {"replace", "encoding"}
        plain &= push.options.encoding in (None, "utf-8")
        outcome = await self._in_a_group(name, push) if plain and _is_small(push.body) else None
        if isinstance(outcome, HotwashError):
            raise outcome
        receipt = outcome or await anyio.to_thread.run_sync(
            add_runs, self._db, name, push, limiter=self.readers
        )
        due = outcome is None or receipt.batch % _compact_every(push.body) == 0
        if due and name not in self._compacting:
            self._compacting[name] = asyncio.create_task(self._compact(name))
        return receipt

    async def finish(self) -> None:
        """Wait for the work that outlasts its requests."""
        await asyncio.gather(*self._compacting.values())

    def _in_a_group(self, name: str, push: Push) -> asyncio.Future[Outcome]:
        if name not in self._lanes:
            if len(self._lanes) >= _MOST_LANES:
                self._lanes = {key: lane for key, lane in self._lanes.items() if lane.committing}
            self._lanes[name] = _Lane(RowLog(self._db, name))
        lane = self._lanes[name]
        answer: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        lane.waiting.append((push, answer))
        lane.committing = lane.committing or asyncio.create_task(self._commit(lane))
        return answer

    async def _commit(self, lane: _Lane) -> None:
        while lane.waiting:
            group, lane.waiting = lane.waiting[:_LARGEST_GROUP], lane.waiting[_LARGEST_GROUP:]
            try:
                outcomes = await asyncio.to_thread(lane.row_log.append, [push for push, _ in group])
            except Exception as error:
                for _, answer in group:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for (_, answer), outcome in zip(group, outcomes, strict=True):
                    if not answer.done():
                        answer.set_result(outcome)
        lane.committing = None

    async def _compact(self, name: str) -> None:
        try:
            await asyncio.to_thread(compact, self._db, name)
        except HotwashError as error:
            log.warning("Compaction of %s is put off. %s", name, error)
        finally:
            del self._compacting[name]
