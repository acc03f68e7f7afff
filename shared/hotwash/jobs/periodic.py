"""Work that a service repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hotwash.errors import Unavailable

log = logging.getLogger(__name__)


@contextmanager
def repeating(chore: Callable[[], None], every_s: float, at_once: bool = False) -> Iterator[None]:
    """Do a chore for the length of the block, whatever errors it meets."""
    done = threading.Event()

    def loop() -> None:
        pause = 0.0 if at_once else every_s
        while not done.wait(pause):
            pause = every_s
            try:
                chore()
            except Unavailable as error:
                log.warning("%s", error)
            except Exception:
                log.exception("A background chore failed.")

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(timeout=2)
