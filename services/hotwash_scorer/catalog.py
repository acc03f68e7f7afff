"""The tokens and models in memory, kept in step with the database.

Only the event loop changes this state, so a request sees one version from start to end.
"""

import asyncio
import logging
import time
from collections import OrderedDict
from typing import NamedTuple

from hotwash.analyses.model_file import from_bytes
from hotwash.errors import HotwashError, NotFound, Unavailable, listed
from hotwash.schemas.settings import Settings
from hotwash.serving.startup import prepare_database
from hotwash.store.catalog import Grant, Listing, read_file, read_listing, read_stamp
from hotwash.store.database import Database
from hotwash.store.tokens import hash_secret
from hotwash_scorer.cache import Cache
from hotwash_scorer.counters import Counters
from hotwash_scorer.served import Served

POLL_S = 0.5
"""Half of the second within which a revocation or a promotion must take effect."""
_LEAST_GAP_S = 0.02
"""Between polls, so that any number of unknown tokens costs at most 50 queries a second."""
_POLL_TIMEOUT_S = 2.0
"""How long a request for an unknown token or model waits for the database."""
_FIRST_POLL_TIMEOUT_S = 10.0
"""Longer, since the first poll may also upgrade the database, and nothing is known without it."""
_MOST_PINNED = 16
"""How many versions that are not live stay loaded. It bounds the memory that clients can claim."""

log = logging.getLogger(__name__)


class _Version(NamedTuple):
    """A name and a number can be used again after a deletion, so the file's digest counts too."""

    name: str
    number: int
    digest: str


class Catalog:
    """Follows the database that `settings` name. Its models count their use in `counters`."""

    def __init__(self, settings: Settings, counters: Counters) -> None:
        self._settings = settings
        self._counters = counters
        self._db = Database(settings.required("database_url"))
        self._cache = Cache(settings.dir, self._db.engine.url)
        self.listing = Listing(grants={}, models={})
        self.live: dict[str, Served] = {}
        self.fault: str | None = "The scorer is starting."
        """Why the last poll of the database failed, if it did."""
        self.is_ready = False
        """Whether the live models have been loaded once, from the database or the cache."""
        self._is_listed = False
        self._must_retry = False
        self._stamp: object = None
        self._loads: OrderedDict[_Version, asyncio.Task[Served | HotwashError]] = OrderedDict()
        self._loading = asyncio.Lock()
        self._changed = asyncio.Event()
        self._poll_wanted = asyncio.Event()
        self._next_poll = asyncio.Event()

    def grant(self, secret: str) -> Grant | None:
        """What the token with this `secret` may do, as far as memory knows."""
        grant = self.listing.grants.get(hash_secret(secret))
        if grant is None or (grant.expires_at is not None and grant.expires_at <= time.time()):
            return None
        return grant

    def loaded(self, name: str, number: int | None) -> Served | None:
        """Version `number` of the model `name`, or its live one, if it can answer at once."""
        if number is None:
            return self.live.get(name)
        version = self._listed(name, number)
        if version is None or version not in self._loads:
            return None
        task = self._load(version)
        outcome = task.result() if task.done() else None
        return outcome if isinstance(outcome, Served) else None

    async def find_grant(self, secret: str) -> Grant | None:
        """As `grant`, but an unknown `secret` is looked for in the database too."""
        if self.grant(secret) is None:
            await self._catch_up()
        return self.grant(secret)

    async def find(self, name: str, number: int | None = None) -> Served:
        """Version `number` of the model `name`, or its live one, loaded now if need be."""
        if served := self.loaded(name, number):
            return served
        if self._listed(name, number) is None:
            await self._catch_up()
        version = self._listed(name, number)
        if version is None and name in self.listing.models:
            raise NotFound(f"There is no version {number} of the model {name!r}.")
        if version is None:
            known = listed(self.listing.models)
            raise NotFound(f"There is no model {name!r}; the scorer has {known}.")
        load = self._load_or_fall_back if number is None else self._load
        outcome = await asyncio.shield(load(version))
        if not isinstance(outcome, Served):
            raise Unavailable(f"Version {version.number} of {name!r} can't be loaded. {outcome}")
        return outcome

    async def follow(self) -> None:
        """Keep up until cancelled. A model that is slow to load never delays a revocation."""
        try:
            await asyncio.gather(self._poll(), self._switch())
        finally:
            self._db.close()

    async def _catch_up(self) -> None:
        """Wait for a poll that starts after now, so that what was just stored is found."""
        self._poll_wanted.set()
        try:
            async with asyncio.timeout(
                _POLL_TIMEOUT_S if self._is_listed else _FIRST_POLL_TIMEOUT_S
            ):
                await self._next_poll.wait()
        except TimeoutError:
            if self.fault is None:
                raise Unavailable("The database is slow to answer; try again.") from None
        if not self._is_listed:
            raise Unavailable(self.fault)

    async def _poll(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            polled = self._next_poll
            self._next_poll = asyncio.Event()
            self._poll_wanted.clear()
            start = loop.time()
            timer = loop.call_later(POLL_S, self._poll_wanted.set)
            await self._poll_once()
            polled.set()
            await self._poll_wanted.wait()
            timer.cancel()
            await asyncio.sleep(start + _LEAST_GAP_S - loop.time())

    async def _poll_once(self) -> None:
        serving = {name: served.version for name, served in self.live.items()}
        try:
            listing = await asyncio.to_thread(self._read_changes, serving)
            fault = None
        except Exception as error:
            # Whatever goes wrong with the database, scoring goes on from memory.
            fault = str(error) if isinstance(error, HotwashError) else "The database is unreadable."
            if fault != self.fault:
                log.warning("%s Serving what is known.", fault, exc_info=fault != str(error))
            listing = None if self._is_listed else await asyncio.to_thread(self._cache.listing)
        self.fault = fault
        if listing is not None:
            self.listing = listing
            self._is_listed = True
            for name in self.live.keys() - listing.models.keys():
                del self.live[name]
        if listing is not None or (self._must_retry and fault is None):
            self._must_retry = False
            self._changed.set()

    def _read_changes(self, serving: dict[str, int]) -> Listing | None:
        if self._stamp is None:
            prepare_database(self._db, self._settings)
        stamp = read_stamp(self._db), serving
        if stamp == self._stamp and self.fault is None:
            return None
        listing = read_listing(self._db)
        self._stamp = stamp
        # A restart must find a version that loads, so the cache names the one that is serving.
        cached = listing.model_copy(deep=True)
        for name, model in cached.models.items():
            if serving.get(name) in model.digests:
                model.live = serving[name]
        self._cache.keep_listing(cached)
        return listing

    async def _switch(self) -> None:
        """Load each live version, and only then let it answer in place of the one before."""
        while True:
            await self._changed.wait()
            self._changed.clear()
            for name in list(self.listing.models):
                if version := self._listed(name, None):
                    outcome = await self._load_or_fall_back(version)
                    if isinstance(outcome, Served) and version == self._listed(name, None):
                        self._go_live(outcome)
            self.is_ready = True
            self._unload()

    async def _load_or_fall_back(self, live: _Version) -> Served | HotwashError:
        """After a start nothing is serving yet, so a damaged version yields to an earlier one."""
        outcome = await asyncio.shield(self._load(live))
        if isinstance(outcome, Served | Unavailable | NotFound):
            return outcome
        if live.name in self.live:
            return self.live[live.name]
        model = self.listing.models.get(live.name)
        for number in reversed(model.earlier if model else []):
            if version := self._listed(live.name, number):
                served = await asyncio.shield(self._load(version))
                if isinstance(served, Served):
                    return served
        return outcome

    def _go_live(self, served: Served) -> None:
        if self.live.get(served.name) is not served:
            self.live[served.name] = served
            self._poll_wanted.set()
            log.info("Serving version %d of %r.", served.version, served.name)

    def _listed(self, name: str, number: int | None) -> _Version | None:
        model = self.listing.models.get(name)
        if model is None:
            return None
        number = model.live if number is None else number
        return _Version(name, number, model.digests[number]) if number in model.digests else None

    def _load(self, version: _Version) -> asyncio.Task[Served | HotwashError]:
        if version not in self._loads:
            self._loads[version] = asyncio.create_task(self._load_in_thread(version))
            self._unload()
        self._loads.move_to_end(version)
        return self._loads[version]

    def _unload(self) -> None:
        """Forget deleted versions, and the pinned ones that have gone unused for longest."""
        spare = [version for version in self._loads if version != self._listed(version.name, None)]
        for age, version in enumerate(reversed(spare)):
            if age >= _MOST_PINNED or version != self._listed(version.name, version.number):
                del self._loads[version]

    async def _load_in_thread(self, version: _Version) -> Served | HotwashError:
        try:
            async with self._loading:
                return await asyncio.to_thread(self._build, version)
        except (Unavailable, NotFound) as error:
            self._loads.pop(version, None)
            self._must_retry = True
            return error
        except Exception as error:
            log.exception("Version %d of %r can't be loaded.", version.number, version.name)
            return error if isinstance(error, HotwashError) else HotwashError("See the log.")

    def _build(self, version: _Version) -> Served:
        data = self._cache.file(version.digest)
        if data is None:
            data = read_file(self._db, version.name, version.number)
            self._cache.keep_file(version.digest, data)
        return Served(*version, from_bytes(data), self._counters)
