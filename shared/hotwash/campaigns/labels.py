"""The labels that a campaign offers, and how a value is matched to one."""

from collections.abc import Sequence

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.base import Label
from hotwash.schemas.campaigns import NewCampaign
from hotwash.schemas.features import fold_word
from hotwash.schemas.labeling import VERDICTS
from hotwash.tables.table import Table
from hotwash.tables.targets import check_target, class_codes


def known_label(labels: Sequence[Label], value: object) -> Label:
    """The campaign's own spelling of a label."""
    if (code := label_code(labels, value)) < 0:
        raise InvalidInput(f"{value!r} is no label of this campaign; they are {listed(labels)}.")
    return labels[code]


def label_code(labels: Sequence[Label], value: object) -> int:
    """A value's place among the labels, whatever its case and spacing, or else -1."""
    folded = fold_word(value)
    return next((code for code, label in enumerate(labels) if fold_word(label) == folded), -1)


def starting_labels(table: Table, new: NewCampaign, inherited: Sequence[Label]) -> list[Label]:
    """The labels that a new campaign names, or else those of its first model or label column."""
    values: list[Label] = []
    if new.label_column is not None and table.column(new.label_column).count():
        check_target(table, new.label_column, "class")
        values = class_codes(table.column(new.label_column))[0]
    known = [*inherited, *(value for value in values if label_code(inherited, value) < 0)]
    labels = new.labels or (known if len(known) > 1 else list(VERDICTS))
    if strangers := [value for value in known if label_code(labels, value) < 0]:
        raise InvalidInput(
            f"The labels to start from include {listed(strangers)}, and the campaign's are "
            f"{listed(labels)}; name every label that experts can give."
        )
    return labels
