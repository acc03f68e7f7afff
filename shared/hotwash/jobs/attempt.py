"""One attempt at a job, as its worker sees it: start the process, hold the lease, commit."""

import logging
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import psutil

from hotwash.errors import InvalidInput, Unavailable
from hotwash.jobs.forks import ForkServer
from hotwash.jobs.messages import Failure, Setback, Step
from hotwash.jobs.periodic import repeating
from hotwash.schemas.settings import Settings
from hotwash.store import leases
from hotwash.store.database import Database
from hotwash.store.leases import Claim, Outcome

RENEW_EVERY_S = 1.0
"""Well within the lease, so that a few missed renewals lose nothing. A cancel is seen this soon."""
_CHECK_EVERY_S = 0.2
"""How often the limits are checked. A job can take a lot of memory within a second."""
_MOST_LOGGED_STEPS = 100
"""Steps whose text holds a count are all different, and would fill the job's log."""
_USUAL_MEMORY_LIMIT_MB = 0.75 * psutil.virtual_memory().total / 1e6
"""The rest is left for the services, so that a job fails in words before the kernel kills one."""

log = logging.getLogger(__name__)


class _Crash(str):
    """How a job's process ended without a word."""


_Ending = Outcome | Failure | Setback | _Crash | None
"""None means that the job was cancelled or given to another worker."""


class Attempt:
    """Runs the job of `claim` within the limits of `settings`, and stores its ending in `db`.

    Once `stopping` is set, the job goes back to its queue.
    """

    def __init__(
        self, db: Database, settings: Settings, claim: Claim, stopping: threading.Event
    ) -> None:
        self.db = db
        self.settings = settings
        self.claim = claim
        self.stopping = stopping
        self.step = Step(0.0, "Starting")
        self.logged_steps: set[str] = set()
        self.lease_lost = False

    def run(self, server: ForkServer) -> None:
        url = self.settings.required("database_url")
        with (
            repeating(self._renew, RENEW_EVERY_S),
            server.fork("hotwash.jobs.process:main", url, self.claim) as (process, pipe),
        ):
            self._commit(self._watch(process, pipe))

    def _watch(self, process: BaseProcess, pipe: Connection) -> _Ending:
        started = checked = time.monotonic()
        while not self.stopping.is_set():
            if pipe.poll(_CHECK_EVERY_S):
                try:
                    message = pipe.recv()
                except (EOFError, OSError):
                    process.join()
                    return _Crash(_cause(process.exitcode or 0))
                if not isinstance(message, Step):
                    return message
                self.step = message
            if self.lease_lost:
                return None
            if (now := time.monotonic()) - checked >= _CHECK_EVERY_S:
                checked = now
                if failure := self._past_a_limit(process.pid, now - started):
                    return failure
        return Setback("The worker is stopping, so the job goes back to its queue.")

    def _past_a_limit(self, pid: int | None, seconds: float) -> Failure | None:
        if seconds > self.settings.job_time_limit_s:
            return Failure(
                f"The job ran past its time limit of {self.settings.job_time_limit_s:g} s; give it "
                "fewer rows or columns, or raise HOTWASH_JOB_TIME_LIMIT_S."
            )
        limit_mb = self.settings.job_memory_limit_mb or _USUAL_MEMORY_LIMIT_MB
        with suppress(psutil.Error):
            if psutil.Process(pid).memory_info().rss > limit_mb * 1e6:
                return Failure(
                    f"The job went past its memory limit of {limit_mb:,.0f} MB; give it fewer "
                    "rows or columns, or raise HOTWASH_JOB_MEMORY_LIMIT_MB."
                )
        return None

    def _renew(self) -> None:
        """While the database is down the work goes on, and a lapsed lease fences its result off."""
        text = _storable(self.step.text)
        share = min(1.0, max(0.0, float(self.step.share)))
        is_news = text not in self.logged_steps and len(self.logged_steps) < _MOST_LOGGED_STEPS
        lines = [text] if is_news else []
        self.lease_lost = not leases.renew(self.db, self.claim, share, text, lines)
        self.logged_steps.update(lines)

    def _commit(self, ending: _Ending) -> None:
        while True:
            try:
                return self._record(ending)
            except InvalidInput as error:
                ending = Failure(f"The result could not be stored. {error}")
            except Unavailable as error:
                self._log("%s", error)
                if self.stopping.wait(RENEW_EVERY_S):
                    return None

    def _record(self, ending: _Ending) -> None:
        if isinstance(ending, Outcome):
            kept = leases.succeed(self.db, self.claim, ending)
            self._log("Succeeded." if kept else "The lease was lost, so the result is discarded.")
        elif isinstance(ending, Failure):
            detail = ending.traceback and _storable(ending.traceback)
            leases.fail(self.db, self.claim, _storable(ending.error), detail)
            self._log("Failed: %s", ending.traceback or ending.error)
        elif isinstance(ending, Setback):
            # A pause keeps a setback that lasts from becoming a busy loop.
            self.stopping.wait(RENEW_EVERY_S)
            leases.release(self.db, self.claim, ending.reason)
            self._log("%s", ending.reason)
        elif ending is not None:
            leases.record_crash(self.db, self.claim, ending)
            self._log("The job's process %s.", ending)
        else:
            self._log("The lease was lost: the job was cancelled, or given to another worker.")

    def _log(self, message: str, *arguments: object) -> None:
        log.info(message, *arguments, extra={"job": self.claim.id})


def _cause(exit_code: int) -> str:
    if exit_code >= 0:
        return f"exited with status {exit_code}"
    hint = ", perhaps for lack of memory" if -exit_code == signal.SIGKILL else ""
    return f"was killed by {signal.Signals(-exit_code).name}{hint}"


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
