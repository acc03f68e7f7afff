"""Work that a service repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hotwash.errors import Unavailable

log = logging.getLogger(__name__)


@contextmanager
def repeating(task: Callable[[], None], every_s: float, at_once: bool = False) -> Iterator[None]:
    """Call `task` every `every_s` seconds while the block lasts, whatever errors it meets.

    The first call waits for one interval too, unless it is wanted `at_once`.
    """
    done = threading.Event()

    def loop() -> None:
        pause = 0.0 if at_once else every_s
        while not done.wait(pause):
            pause = every_s
            try:
                task()
            except Unavailable as error:
                log.warning("%s", error)
            except Exception:
                log.exception("A background task failed.")

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(timeout=2)
