"""A model's inputs, and how each becomes one column of a matrix.

A matrix holds a number as it is, and a category as its word's position in `Feature.words`.
A blank is NaN, and a word that training never saw is `UNSEEN`.
"""

from collections import Counter
from typing import Literal

from pydantic import Field

from hotwash.schemas.base import Schema

UNSEEN = -1.0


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


def fold_word(word: object) -> str:
    """The form in which category words are compared: case and spacing don't count."""
    if isinstance(word, float) and word.is_integer():
        word = int(word)
    return " ".join(str(word).split()).casefold()
