"""Many small pushes in one commit.

The reader spends milliseconds on any table, and a commit waits for the disk. So runs that plainly
fit their dataset skip the first, and share the second.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from hotwash.errors import Conflict
from hotwash.schemas.datasets import Receipt, Snapshot
from hotwash.store.database import Database
from hotwash.store.datasets import batches, catalog, loading, pieces
from hotwash.store.datasets.batches import Push
from hotwash.tables.plain_runs import Run, plain_runs

# The kinds that have the same Python values in a plain run as in a stored one. Times do not.
_COMPARABLE = ("integer", "float", "word")

Outcome = Receipt | Conflict | None
"""None is for a push that `add_runs` must read."""


class RowLog:
    """Appends to one dataset. It is for one thread at a time."""

    def __init__(self, db: Database, name: str) -> None:
        self._db, self._name = db, name
        # Hashes take a fraction of the keys' memory. A collision only sends a push to `add_runs`.
        self._key_hashes: set[int] = set()
        self._keys_as_of: Snapshot | None = None

    def append(self, pushes: Sequence[Push]) -> list[Outcome]:
        # The keys are trusted again only once this commit has succeeded.
        keys_as_of, self._keys_as_of = self._keys_as_of, None
        with self._db.writing() as connection:
            record = catalog.find(connection, self._name, lock=True)
            if record is None or not record.rows:
                return [None] * len(pushes)
            state = catalog.snapshot_of(record)
            self._learn_keys(connection, state, keys_as_of)
            answers = batches.earlier_answers(connection, record, pushes)
            accepted: list[tuple[Push, Receipt]] = []
            added: list[Run] = []
            outcomes: list[Outcome] = []
            for push in pushes:
                try:
                    receipt = batches.repeated(push, answers)
                except Conflict as conflict:
                    outcomes.append(conflict)
                    continue
                if receipt is None and (runs := self._new_runs(push, state)):
                    added += runs
                    receipt = Receipt(
                        batch=record.batches + len(accepted) + 1,
                        rows_added=len(runs),
                        rows=record.rows - record.withdrawn + len(added),
                    )
                    accepted.append((push, receipt))
                    if push.idempotency_key:
                        answers[push.idempotency_key] = push.digest, receipt.model_dump_json()
                outcomes.append(receipt)
            if accepted:
                piece = pieces.log_piece(added)
                pieces.insert(connection, record.id, record.layout, record.rows, [piece])
                catalog.update(connection, record, **batches.insert(connection, record, accepted))
        self._keys_as_of = state.model_copy(update={"rows": state.rows + len(added)})
        return outcomes

    def _new_runs(self, push: Push, state: Snapshot) -> list[Run] | None:
        runs = plain_runs(push.body, push.format, state.columns)
        if runs is None or not state.key:
            return None if push.options.replace else runs
        if any(state.columns[name].form.kind not in _COMPARABLE for name in state.key):
            return None
        keys = [tuple(map(run.get, state.key)) for run in runs]
        hashes = set(map(hash, keys))
        if any(None in key for key in keys) or len(hashes) < len(runs) or hashes & self._key_hashes:
            return None
        self._key_hashes |= hashes
        return runs

    def _learn_keys(
        self, connection: sa.Connection, state: Snapshot, as_of: Snapshot | None
    ) -> None:
        """Catch up with the runs that came by any other way."""
        if not state.key or state == as_of:
            return
        if as_of is not None and state.extends(as_of):
            frame = pieces.read(connection, state, as_of.rows)
        else:
            frame = loading.runs_of(self._db, connection, state).frame
            self._key_hashes.clear()
        columns = [frame.get_column(name).to_list() for name in state.key]
        self._key_hashes.update(map(hash, zip(*columns, strict=True)))
