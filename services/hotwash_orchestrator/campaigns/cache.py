"""A cache of campaigns in memory. Every use first catches up with the database."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from hotwash.analyses.model_file import from_bytes
from hotwash.campaigns.ledger import Ledger
from hotwash.campaigns.pool import CampaignPool
from hotwash.campaigns.spread import Spreads
from hotwash.campaigns.standing import Standing
from hotwash.errors import Conflict, HotwashError, InvalidInput
from hotwash.schemas.campaigns import NewCampaign, Progress
from hotwash.schemas.datasets import Snapshot
from hotwash.store import campaigns, datasets
from hotwash.store.campaigns import Record
from hotwash.store.database import Database
from hotwash.tables.table import Table

if TYPE_CHECKING:
    from hotwash.analyses.labeling.model import LabelingModel

MOST_CAMPAIGNS = 8
"""Each holds its dataset and a labeler, so the one that was used longest ago makes way."""
_REST_PER_READ = 10
"""Under steady pushes, a dataset is being read for one part in this many of the time."""
_LABELS_PER_CHECK = 5
"""`settled` fits a labeler, which is too slow to repeat after every label."""


@dataclass(frozen=True)
class Loaded:
    """A campaign's pool, as of one state of its dataset."""

    snapshot: Snapshot
    pool: CampaignPool
    spreads: Spreads

    @classmethod
    def of(
        cls, snapshot: Snapshot, table: Table, settings: NewCampaign, start_model: bytes | None
    ) -> "Loaded":
        earlier = cast("LabelingModel", from_bytes(start_model)) if start_model else None
        pool = CampaignPool(table, settings, earlier)
        return cls(snapshot, pool, Spreads(pool))


class CachedCampaign:
    """One campaign. Take `lock` to use a `Standing` after its transaction has ended."""

    def __init__(self, db: Database, record: Record, loaded: Loaded | None) -> None:
        self.db = db
        self.id = record.id
        self.name = record.settings.name
        self.lock = threading.RLock()
        self._settings = record.settings
        self._start_model = record.start_model()
        self._loaded = loaded
        self._ledger = Ledger()
        self._standing: Standing | None = None
        self._read_again_at = 0.0
        self._settled: tuple[int, bool] | None = None
        self.used_at = time.monotonic()

    @property
    def loaded(self) -> Loaded:
        assert self._loaded is not None, "`CampaignCache.open` loads it before handing it out."
        return self._loaded

    @contextmanager
    def reading(self) -> Iterator[tuple[Record, Standing]]:
        with self.lock, campaigns.reading(self.db, self.id) as record:
            yield record, self._catch_up(record)

    @contextmanager
    def writing(self) -> Iterator[tuple[Record, Standing]]:
        """The standing is from before the block's own writes, which may yet be rolled back."""
        with self.lock, campaigns.writing(self.db, self.id) as record:
            yield record, self._catch_up(record)

    def refresh(self, at_once: bool = False) -> None:
        """Follow the dataset. New runs join the pool in the background unless wanted at once.

        Every other change, such as a withdrawal, takes effect at once.
        """
        with self.lock:
            snapshot = datasets.snapshot(self.db, self._settings.dataset)
            old = self._loaded
            if old and old.snapshot == snapshot:
                return
            if at_once or not old or not snapshot.extends(old.snapshot):
                self._loaded = self._load(snapshot)
            elif time.monotonic() >= self._read_again_at:
                self._read_again_at = float("inf")
                in_background(lambda: self._replace(old, snapshot))

    def progress(self) -> Progress:
        """How the campaign stands. It is stored too, for the list of campaigns."""
        with self.lock:
            with self.reading() as (record, standing):
                now = progress_of(record, standing)
                listed = record.summary()
            if (listed.labeled, listed.stop_reason) != (now.labeled, now.stop_reason):
                with self.writing() as (record, standing):
                    now = progress_of(record, standing)
                    record.update(labeled=now.labeled, stop_reason=now.stop_reason)
            return now

    def settled(self, standing: Standing) -> bool:
        """Whether more labels have stopped helping. It is worked out once every few labels."""
        step = len(standing.labeled) // _LABELS_PER_CHECK
        if self._settled is None or self._settled[0] != step:
            self._settled = step, standing.pool.labeler(standing.ledger).settled()
        return self._settled[1]

    def _catch_up(self, record: Record) -> Standing:
        pool = self.loaded.pool
        earlier = self._standing and self._standing.pool
        if earlier is not pool and (pool.index.merged or (earlier and earlier.index.merged)):
            # New steps move a run's row, and new rows may show which belong together.
            self._ledger = pool.ledger(self._ledger.entries)
        news = record.answers_after(len(self._ledger))
        self._ledger.extend(news)
        standing = Standing(record.settings, pool, self._ledger, pool.samples(record.audits()))
        if news or self._standing is None or standing != self._standing:
            self._standing = standing
        return self._standing

    def _load(self, snapshot: Snapshot) -> Loaded:
        table = datasets.load(self.db, snapshot)
        try:
            return Loaded.of(snapshot, table, self._settings, self._start_model)
        except InvalidInput as error:
            raise Conflict(
                f"Campaign {self.name!r} can't go on with its dataset as it now stands. {error}"
            ) from error

    def _replace(self, old: Loaded, snapshot: Snapshot) -> None:
        start = time.monotonic()
        try:
            new = self._load(snapshot)
            # A labeler's first round is its slowest.
            new.pool.labeler(new.pool.ledger(self._ledger.entries.copy())).ask()
            with self.lock:
                if self._loaded is old:
                    self._loaded = new
        finally:
            self._read_again_at = start + _REST_PER_READ * (time.monotonic() - start)


class CampaignCache:
    """The campaigns that were used last."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._lock = threading.Lock()
        self._campaigns: dict[int, CachedCampaign] = {}

    def open(self, name: str, loaded: Loaded | None = None) -> CachedCampaign:
        """The campaign, with the runs that its dataset has now.

        A caller that has just `loaded` the campaign's pool passes it, to save reading it again.
        """
        with campaigns.reading(self.db, name) as record, self._lock:
            cached = self._campaigns.get(record.id) or CachedCampaign(self.db, record, loaded)
            cached.used_at = time.monotonic()
            self._campaigns[cached.id] = cached
            if len(self._campaigns) > MOST_CAMPAIGNS:
                oldest = min(self._campaigns.values(), key=lambda other: other.used_at)
                del self._campaigns[oldest.id]
        cached.refresh()
        return cached

    def forget(self, campaign_id: int) -> None:
        with self._lock:
            self._campaigns.pop(campaign_id, None)

    def release_unused(self, seconds: float) -> None:
        """Give back the memory of the campaigns that nobody has used for so long."""
        with self._lock:
            since = time.monotonic() - seconds
            self._campaigns = {
                cached.id: cached for cached in self._campaigns.values() if cached.used_at > since
            }

    def warm_up(self) -> None:
        """Load the labeler's libraries and kernels before an expert has to wait for them."""

        def warm() -> None:
            if any(campaign.state == "open" for campaign in campaigns.list_campaigns(self.db)):
                from hotwash.analyses.labeling.labeler import warm_up

                warm_up()

        in_background(warm)


def progress_of(record: Record, standing: Standing) -> Progress:
    reason = standing.stop_reason
    return Progress(state=record.state(reason), stop_reason=reason, labeled=len(standing.labeled))


def in_background(work: Callable[[], None]) -> None:
    """Run what only saves time later. A fault is left for a request to meet and report."""

    def run() -> None:
        with suppress(HotwashError):
            work()

    threading.Thread(target=run, daemon=True).start()
