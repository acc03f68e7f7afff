"""How a long step tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the share of the work that is done, and a few words on the current step."""


def silent(share: float, step: str) -> None:
    """The `Progress` of a caller who isn't watching."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """The `Progress` of one stage, which takes the whole from `start` to `end`."""
    return lambda share, step: progress(start + share * (end - start), step)
