"""A model's inputs, and how each becomes one column of a matrix.

A matrix holds a number as it is, and a category as its word's position in `Feature.words`.
A blank is NaN, and a word that training never saw is `UNSEEN`. `InputConverter` holds these rules
for the library and the scorer alike.
"""

import math
import unicodedata
from collections import Counter
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from hotwash.schemas.base import Schema

UNSEEN = -1.0
LARGEST = 3.4028234663852886e38
"""The largest float32, which is what trees compare values in."""

_SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
MISSING = frozenset(("na", "n/a", "nan", "-nan", "null", "<na>", "nat", *_SHEET_ERRORS))
"""The marks for a blank, in any case. `None` is not among them, since it is a common setting."""
_WORDS_TOO = ("nat", "Nat", "Nan", "Na")
"""Spellings of those marks that are more likely a name or a symbol, in a column of words."""
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
"""From Unicode's full-width forms, which Chinese keyboards type, to ASCII."""
PADDING = "\0\ufeff\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
"""What is stripped from around a cell: Unicode's white space, NUL and the byte order mark."""


class Feature(Schema):
    """One input, as the training rows had it."""

    name: str
    type: Literal["number", "category"]
    unit: str | None = None
    words: list[str] = Field(default_factory=list)
    """A category's words, sorted."""
    min: float | None = None
    max: float | None = None
    limits: tuple[float, float] | None = None
    """The range that a profile defines, of which training saw `min` to `max`."""
    mean: float = 0.0
    std: float = Field(1.0, gt=0)
    has_blanks: bool = False

    def codes(self) -> dict[str, float]:
        """Each word's matrix value, keyed by `fold_word`. VeryLow also finds `very low`."""
        codes = {fold_word(word): float(code) for code, word in enumerate(self.words)}
        joined = [(word.replace(" ", ""), code) for word, code in codes.items()]
        counts = Counter(word for word, _ in joined)
        return {word: code for word, code in joined if counts[word] == 1 and word.isalpha()} | codes


class InputConverter:
    """Turns the values of one `feature` into the numbers that a model takes."""

    def __init__(self, feature: Feature) -> None:
        self._is_category = feature.type == "category"
        self._codes = feature.codes()
        self._is_yes_or_no = self._codes.keys() <= {"true", "false"}
        # A model from XGBoost has no ranges, so any of its numbers may have been a flag.
        self._may_be_flag = (feature.min, feature.max) in ((0, 1), (None, None))

    def convert(self, value: object) -> float:
        """A number, a category's code, `UNSEEN`, or NaN for a blank.

        Raises `ValueError` for a value that is none of these, such as a word in place of a number.
        """
        if isinstance(value, str):
            value = value.strip(PADDING) or None
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return math.nan
        if isinstance(value, list | dict) or value in (math.inf, -math.inf):
            raise ValueError(value)
        return self._code(value) if self._is_category else self._number(value)

    def _code(self, value: object) -> float:
        # A model that was trained on a category such as NA knows it, and there it is no blank.
        code = self._codes.get(fold_word(value))
        if code is not None:
            return code
        if marks_a_blank(value) or (self._is_yes_or_no and str(value).lower() in MISSING):
            return math.nan
        return self._loose_codes.get(fold_loosely(fold_word(value)), UNSEEN)

    @cached_property
    def _loose_codes(self) -> dict[str, float]:
        return {fold_loosely(word): code for word, code in self._codes.items()}

    def _number(self, value: Any) -> float:
        if isinstance(value, str):
            text = value.lower()
            if text in MISSING:
                return math.nan
            # Python reads 1_000 as a number, which no table or JSON does.
            if "_" in text:
                raise ValueError(value)
            value = {"true": True, "false": False}.get(text, text)
        if isinstance(value, bool) and not self._may_be_flag:
            raise ValueError(value)
        number = float(value)
        if not abs(number) <= LARGEST:
            raise ValueError(value)
        return number


def marks_a_blank(word: object) -> bool:
    """Whether a value in a column of words stands for a blank, as N/A does."""
    return str(word).lower() in MISSING and word not in _WORDS_TOO


def fold_loosely(word: str) -> str:
    """`fold_word`, but also blind to a letter's other Unicode forms and to a last full stop."""
    return fold_word(unicodedata.normalize("NFC", word).translate(_FULL_WIDTH)).removesuffix(".")


def fold_word(word: object) -> str:
    """The form in which category words are compared: case and spacing don't count."""
    if isinstance(word, float) and word.is_integer():
        word = int(word)
    return " ".join(str(word).split()).casefold()
