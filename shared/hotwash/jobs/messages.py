"""What a job's process tells its worker, besides the `Outcome` of a success."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    share: float
    text: str


@dataclass(frozen=True)
class Failure:
    """An error that another attempt would only meet again."""

    error: str
    traceback: str | None = None


@dataclass(frozen=True)
class Setback:
    """Trouble that is not the job's fault, such as a database that is down."""

    reason: str
