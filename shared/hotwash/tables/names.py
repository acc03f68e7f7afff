"""Column names."""

import re
import unicodedata
from collections.abc import Sequence

from hotwash.errors import InvalidInput
from hotwash.schemas.columns import usable_name
from hotwash.schemas.limits import LONGEST_NAME
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.cells import check_size, shown
from hotwash.tables.writing import FORMULA

_LINE_BREAK = re.compile(r"\s*[\r\n]\s*|[\u00a0\u202f]")
_GUARD = re.compile(f"^'(?={FORMULA})")
_BETWEEN_WORDS = re.compile(r"\W+|(?<=[a-z])(?=[A-Z])")


def clean_name(name: object) -> str:
    """A column's name on one line, without outer spaces."""
    text = str(name)[: 10 * LONGEST_NAME].encode(errors="replace").decode()
    text = unicodedata.normalize("NFC", text.replace("\0", "").lstrip("\ufeff"))
    return _GUARD.sub("", _LINE_BREAK.sub(" ", text).strip())


def snake_case(name: str) -> str:
    return _BETWEEN_WORDS.sub("_", name).strip("_").lower()


def column_names(written: Sequence[object], where: str, options: ReadOptions) -> list[str]:
    """A name for each column. `where` is the header's place, for a message."""
    check_size(where, 0, len(written))
    names = [usable_name(clean_name(name)) or f"unnamed_{at}" for at, name in enumerate(written)]
    taken, first, copies = set(names), dict[str, int](), dict[str, int]()
    for at, name in enumerate(names):
        if len(name) > LONGEST_NAME:
            raise InvalidInput(
                f"{where}: the name {shown(name)} is over {LONGEST_NAME} characters; shorten it."
            )
        if first.setdefault(name, at) == at:
            continue
        if not options.number_repeats:
            raise InvalidInput(
                f"{where}: columns {first[name] + 1} and {at + 1} are both named {name!r}; rename "
                "one, or use --number-repeats."
            )
        while names[at] in taken:
            copies[name] = copies.get(name, 1) + 1
            names[at] = f"{name}_{copies[name]}"
        taken.add(names[at])
    return names
