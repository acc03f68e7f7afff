"""Each label's share of each group of runs: which plan works against which strategy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtrit

from hotwash.analyses.labeling.audit import RISK, clopper_pearson
from hotwash.errors import InvalidInput, listed
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.labeling import Share
from hotwash.tables.replicates import group_codes
from hotwash.tables.selection import Selection

# More groups than this come from a column such as an id, and make a report that nobody can read.
MOST_GROUPS = 500
# With few labels a model can't know what it has not met, so a part of its labels counts as unknown.
# That part is (n / (n + labels))² for this n: about a third at 20 labels, and 2% at 200.
FEW_LABELS = 30
# This share of the unknown part may fall on any one label, which can be all that a rare one has.
UNKNOWN_ON_ONE_LABEL = 0.05


class Group(NamedTuple):
    values: dict[str, Label | None]
    """What its runs have in each of the grouping columns. The whole table has none."""
    positions: IntArray
    """Its runs' places among the selected ones."""


def group_rows(selection: Selection, by: Sequence[str]) -> list[Group]:
    """The whole `selection`, and then its groups `by` these columns, in order of their values."""
    by = list(dict.fromkeys(by))
    groups = [Group({}, np.arange(selection.frame.height))]
    if not by:
        return groups
    columns = pl.DataFrame([selection.table.column(name) for name in by])
    codes = group_codes(columns, by)
    if codes.max() >= MOST_GROUPS:
        raise InvalidInput(
            f"By {listed(by)} there are {codes.max() + 1} groups; choose columns that make at "
            f"most {MOST_GROUPS}."
        )
    for positions in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        values = {
            name: value if isinstance(value, Label | None) else str(value)
            for name, value in columns.row(int(positions[0]), named=True).items()
        }
        groups.append(Group(values, positions))
    return sorted(groups, key=_blanks_last)


def _blanks_last(group: Group) -> list[tuple[bool, Label | None]]:
    return [(value is None, value) for value in group.values.values()]


def label_shares(
    groups: Sequence[Group],
    classes: Sequence[Label],
    probabilities: FloatArray,
    by_expert: BoolArray,
    scenarios: IntArray | None,
) -> list[Share]:
    """Each class's share of each group, with an interval for chance and the model's mistakes.

    A model errs alike on similar runs, so its mistakes need not cancel within a group. The interval
    therefore runs from the share less every label that it expects to be wrong, to the share plus
    every label that it expects to have missed.

    Args:
        groups: As `group_rows` gives them.
        classes: The labels, in the order of the columns of `probabilities`.
        probabilities: Each run's probability of each class, which is 0 or 1 for an expert's label.
        by_expert: Whether an expert labeled each run.
        scenarios: Each run's scenario, if some runs are replicates of others.
    """
    unknown = np.where(by_expert, 0.0, (FEW_LABELS / (FEW_LABELS + by_expert.sum())) ** 2)
    shares = []
    for values, positions in groups:
        within = probabilities[positions]
        codes = within.argmax(axis=1)
        known = 1.0 - unknown[positions]
        slack = UNKNOWN_ON_ONE_LABEL * unknown[positions].mean()
        replicates = None if scenarios is None else scenarios[positions]
        for code, label in enumerate(classes):
            given = codes == code
            surely_in = np.mean(given * within[:, code] * known)
            surely_out = np.mean(~given * (1.0 - within[:, code]) * known)
            size = effective_size(given, replicates)
            low, _ = clopper_pearson(max(0.0, surely_in - slack) * size, size)
            _, high = clopper_pearson(min(1.0, 1.0 - surely_out + slack) * size, size)
            shares.append(
                Share(
                    group=values,
                    label=label,
                    runs=len(positions),
                    by_experts=by_expert[positions].sum(),
                    share=given.mean(),
                    low=low,
                    high=high,
                )
            )
    return shares


def effective_size(flags: BoolArray, scenarios: IntArray | None) -> float:
    """How many independent runs these are worth (Korn and Graubard, 1998).

    Within a single scenario the runs differ only by chance, so each counts in full.

    Args:
        flags: Whether each run has the label.
        scenarios: Each run's scenario, if some runs are replicates of others.
    """
    if scenarios is None:
        return float(len(flags))
    sizes = np.bincount(scenarios)
    count = int(np.count_nonzero(sizes))
    share = float(flags.mean())
    if count in (1, len(flags)):
        return float(len(flags))
    if share in (0.0, 1.0):
        return float(count)
    # The share's variance when scenarios are the sampled clusters.
    residuals = np.bincount(scenarios, flags) - share * sizes
    variance = count / (count - 1) * float(residuals @ residuals) / len(flags) ** 2
    size = share * (1 - share) / max(variance, share * (1 - share) / len(flags))
    # Few scenarios give that variance few degrees of freedom, which widens the interval as t does.
    return float(size * (ndtri(RISK / 2) / stdtrit(count - 1, RISK / 2)) ** 2)
