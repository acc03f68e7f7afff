"""Infinite values. A simulator writes one for a ratio over zero, so most are read as blanks."""

from collections.abc import Collection, Mapping

from hotwash.schemas.reading import ReadOptions

NOTE_START = "Read infinite values as blanks"


class FiniteOptions(ReadOptions):
    """For a caller to whom a blank means something else, such as a model that scores rows."""

    finite: frozenset[str] | None
    """The columns in which an infinite value is refused, or None for all."""


def refusing_infinity(options: ReadOptions, columns: Collection[str] | None = None) -> ReadOptions:
    """The same options, with infinity refused in `columns`, or else in every column."""
    given = {name: getattr(options, name) for name in ReadOptions.model_fields}
    return FiniteOptions(**given, finite=None if columns is None else frozenset(columns))


def must_be_finite(column: str, options: ReadOptions) -> bool:
    if not isinstance(options, FiniteOptions):
        return False
    return options.finite is None or column in options.finite


def infinity_note(counts: Mapping[str, int], most: int = 20) -> str:
    """The note for a table, from how many infinite values each of its columns had."""
    places = [f"{count:,} in {name!r}" for name, count in counts.items()]
    if len(places) > most + 1:
        others = list(counts.values())[most:]
        places[most:] = [f"{sum(others):,} in {len(others):,} other columns"]
    return f"{NOTE_START}: {', '.join(places)}."
