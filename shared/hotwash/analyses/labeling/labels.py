"""What may serve as a label, and how labels are numbered."""

import math
from collections.abc import Sequence

import numpy as np

from hotwash.errors import InvalidInput
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.base import Label
from hotwash.tables.targets import MOST_CLASSES


def checked_label(label: object) -> Label:
    """A caller's `label` as a plain Python value, if it can serve as one."""
    value = label.item() if isinstance(label, np.generic) else label
    blank = isinstance(value, float) and not math.isfinite(value)
    if not isinstance(value, Label) or blank or value == "":
        raise InvalidInput(f"A label is a word, a number or true or false, and not {value!r}.")
    return value


def checked_classes(classes: Sequence[Label]) -> list[Label]:
    """A caller's `classes` without repeats, if there are neither too few nor too many."""
    distinct = list(dict.fromkeys(map(checked_label, classes)))
    if isinstance(classes, str) or not 2 <= len(distinct) <= MOST_CLASSES:
        raise InvalidInput(f"Name from 2 to {MOST_CLASSES} different classes.")
    return distinct


def encode_labels(labels: Sequence[Label]) -> tuple[list[Label], IntArray]:
    """The sorted classes, numbers before text, and the place of each of `labels` among them."""
    classes = sorted(set(labels), key=lambda label: (isinstance(label, str), label))
    code_of = {label: code for code, label in enumerate(classes)}
    return classes, np.array([code_of[label] for label in labels], dtype=np.int64)
