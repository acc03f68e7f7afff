"""The errors that users see. Each message says what to fix.

HotwashError
├── InvalidInput (also a ValueError)
│   ├── UnknownColumn
│   ├── DamagedModel
│   └── TooLarge
├── Unauthorized
├── Forbidden
├── NotFound
├── Conflict
└── Unavailable
"""

from collections.abc import Iterable
from difflib import get_close_matches


class HotwashError(Exception):
    """A problem that the user can act on. `status` is its HTTP status."""

    status = 400


class InvalidInput(HotwashError, ValueError):
    status = 422


class UnknownColumn(InvalidInput):
    def __init__(self, name: str, columns: Iterable[str]) -> None:
        self.name, self.columns = name, list(columns)
        by_folded = {column.casefold(): column for column in self.columns}
        close = get_close_matches(name.casefold(), by_folded, n=1)
        hint = (
            f"did you mean {by_folded[close[0]]!r}?"
            if close
            else f"the columns are {listed(self.columns)}."
        )
        super().__init__(f"There is no column {name!r}; {hint}")

    def __reduce__(self) -> tuple[type, tuple[str, list[str]]]:
        return type(self), (self.name, self.columns)


class DamagedModel(InvalidInput):
    def __init__(self, reason: str, source: str = "This") -> None:
        super().__init__(reason, source)

    def __str__(self) -> str:
        reason, source = self.args
        return f"{source} is not a usable Hotwash model: {reason}."


class TooLarge(InvalidInput):
    status = 413


class Unauthorized(HotwashError):
    status = 401


class Forbidden(HotwashError):
    status = 403


class NotFound(HotwashError):
    status = 404


class Conflict(HotwashError):
    status = 409


class Unavailable(HotwashError):
    """The suite, or something it needs, can't answer now. Trying again later may work."""

    status = 503


def listed(values: Iterable[object], most: int = 8) -> str:
    """Values as a message names them: `'a', 'b' and 3 more`."""
    shown = [repr(value) for value in values]
    if len(shown) > most:
        return f"{', '.join(shown[:most])} and {len(shown) - most} more"
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]])) or "none"


def counted(count: int, noun: str) -> str:
    """`1 run` or `1,200 runs`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
