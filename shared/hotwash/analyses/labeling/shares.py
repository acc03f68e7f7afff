"""Each label's share of each group of runs: which plan works against which strategy."""

from collections.abc import Sequence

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

MOST_GROUPS = 500
_FEW_LABELS, _WHOLESALE = 30, 0.05


def group_rows(
    selection: Selection, by: Sequence[str]
) -> list[tuple[dict[str, Label | None], IntArray]]:
    """The whole table and then each group, in order of their values, with their positions."""
    frame, by = selection.frame, list(dict.fromkeys(by))
    groups: list[tuple[dict[str, Label | None], IntArray]] = [({}, np.arange(frame.height))]
    if not by:
        return groups
    codes = group_codes(pl.DataFrame([selection.table.column(name) for name in by]), by)
    if codes.max() >= MOST_GROUPS:
        raise InvalidInput(
            f"By {listed(by)} there are {codes.max() + 1} groups; choose columns that make at "
            f"most {MOST_GROUPS}."
        )
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    for positions in members:
        values = {name: selection.table.column(name)[int(positions[0])] for name in by}
        plain = {n: v if isinstance(v, Label | None) else str(v) for n, v in values.items()}
        groups.append((plain, positions))
    return sorted(groups, key=lambda group: [(v is None, v) for v in group[0].values()])


def label_shares(
    groups: Sequence[tuple[dict[str, Label | None], IntArray]],
    classes: Sequence[Label],
    chances: FloatArray,
    by_expert: BoolArray,
    scenarios: IntArray | None,
) -> list[Share]:
    """`chances` is each run's probability of each class, which is 0 or 1 for an expert's label.

    A model errs alike on similar runs, so its mistakes need not cancel within a group. The interval
    therefore runs from the share less every label that it expects to be wrong, to the share plus
    every label that it expects to have missed. With few labels the model can't know what it has not
    met, so a part of its labels counts as unknown: a third at 20 labels, and 2% at 200. A
    twentieth of that part may fall on any one label, which can be all that a rare one was given.
    """
    unmet = np.where(by_expert, 0.0, (_FEW_LABELS / (_FEW_LABELS + by_expert.sum())) ** 2)
    shares = []
    for group, positions in groups:
        within, codes = chances[positions], chances[positions].argmax(axis=1)
        known, astray = 1.0 - unmet[positions], _WHOLESALE * unmet[positions].mean()
        replicates = None if scenarios is None else scenarios[positions]
        for code, label in enumerate(classes):
            given, chance = codes == code, within[:, code]
            size = effective_size(given, replicates)
            least = max(0.0, np.mean(given * chance * known) - astray)
            most = min(1.0, 1.0 - np.mean(~given * (1.0 - chance) * known) + astray)
            shares.append(
                Share(
                    group=group,
                    label=label,
                    runs=len(positions),
                    by_experts=by_expert[positions].sum(),
                    share=given.mean(),
                    low=clopper_pearson(least * size, size)[0],
                    high=clopper_pearson(most * size, size)[1],
                )
            )
    return shares


def effective_size(flags: BoolArray, scenarios: IntArray | None) -> float:
    """How many independent runs these are worth (Korn and Graubard, 1998).

    Within a single scenario the runs differ only by chance, so each counts in full.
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
    residuals = np.bincount(scenarios, flags) - share * sizes
    variance = count / (count - 1) * float(residuals @ residuals) / len(flags) ** 2
    size = share * (1 - share) / max(variance, share * (1 - share) / len(flags))
    return float(size * (ndtri(RISK / 2) / stdtrit(count - 1, RISK / 2)) ** 2)
