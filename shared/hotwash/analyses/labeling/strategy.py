"""The interface that the labeling methods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from hotwash.analyses.labeling.model import Committee
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

# Odd multipliers that scatter consecutive ids. The first is 2⁶⁴ over the golden ratio.
_HASH_MULTIPLIERS = (np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93))
# One part in this many of a sample is shared equally by the classes, so that a rare one stays.
RESERVED_PART = 4
# The clusters only spread the first questions out, so a rough k-means is enough.
KMEANS_RESTARTS = 3
KMEANS_TOLERANCE = 1e-3

type Unlabeled = Callable[[], FloatArray]
"""Encodes a sample of the runs that have no label, which only Tri-training needs."""


@dataclass(frozen=True)
class Examples:
    """Labeled runs."""

    dense: FloatArray
    """The encoded runs. The last column is 1 for those that came with an earlier model."""
    codes: IntArray
    """Each run's class, numbered from 0."""
    classes: int
    """How many classes there are."""
    ids: IntArray
    """A number for each run that stays the same from round to round."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> Self:
        return type(self)(self.dense[rows], self.codes[rows], self.classes, self.ids[rows])

    def extended(self, dense: FloatArray, codes: IntArray) -> Self:
        """These examples, and then the runs in `dense` with the classes in `codes`."""
        new_ids = self.ids.max() + 1 + np.arange(len(codes))
        return type(self)(
            np.vstack([self.dense, dense]),
            np.append(self.codes, codes),
            self.classes,
            np.append(self.ids, new_ids),
        )

    @property
    def from_this_pool(self) -> BoolArray:
        """Whether each was labeled for this pool, and did not come with an earlier model."""
        return self.dense[:, -1] == 0


class Assessment(NamedTuple):
    committee: Committee
    held_out: FloatArray
    """Each example's class scores from a committee that never saw that example."""


@dataclass
class Strategy(ABC):
    """A way to choose runs and to learn from their labels.

    In every method, `runs` are encoded candidates, `examples` are the labeled runs, and a choice
    is an array of `count` places in `runs`, best first.
    """

    owners: IntArray
    """The feature that each encoded column comes from."""
    total_variance: float
    """The sum of the variances of the pool's encoded columns."""
    seed: int
    tri_training: bool = False
    """Whether a method that has the choice also learns from unlabeled runs."""

    typical_inverse_temperature: ClassVar = 1.4
    """The centre of calibration's prior. It is above 1, since a mean of members is too timid."""
    easy_cold_start: ClassVar = False
    """Whether its first runs are so typical that being right about them says nothing of others."""

    @abstractmethod
    def cold_start(self, runs: FloatArray, classes: int) -> IntArray:
        """The runs to ask about before there is a model, if this many `classes` are expected."""

    @abstractmethod
    def explore(self, seen: FloatArray, runs: FloatArray, count: int) -> IntArray:
        """The runs to ask about in search of a class that is not among the runs `seen`."""

    @abstractmethod
    def choose(
        self, examples: Examples, runs: FloatArray, count: int, pending: FloatArray
    ) -> IntArray:
        """The runs whose labels would teach the most, while other experts label `pending`."""

    @abstractmethod
    def assess(self, examples: Examples) -> Assessment:
        """A committee that costs about as much as a round."""

    @abstractmethod
    def finish(self, examples: Examples, unlabeled: Unlabeled) -> Assessment:
        """The final committee, which may read `unlabeled` runs. Earlier calls don't affect it."""

    def rng(self, step: int) -> np.random.Generator:
        """Randomness that follows from the seed and `step`, so a rebuilt labeler draws it too."""
        return np.random.default_rng([self.seed, step])


def stable_sample(ids: IntArray, codes: IntArray, size: int) -> IntArray:
    """The places of the examples to keep when there are too many: a sample that misses no class.

    It keeps the lowest hashes of the ids, so one more example changes the sample by at most one.

    Args:
        ids: A lasting number for each example.
        codes: Each example's class.
        size: The most to keep.
    """
    if len(ids) <= size:
        return np.arange(len(ids))
    hashes = ids.astype(np.uint64) * _HASH_MULTIPLIERS[0]
    hashes = (hashes ^ (hashes >> np.uint64(32))) * _HASH_MULTIPLIERS[1]
    order = np.argsort(hashes)
    by_class = np.argsort(codes[order], kind="stable")
    sorted_codes = codes[order][by_class]
    rank_in_class = np.empty_like(order)
    rank_in_class[by_class] = np.arange(len(ids)) - np.searchsorted(sorted_codes, sorted_codes)
    reserved = rank_in_class < max(1, size // (RESERVED_PART * (codes.max() + 1)))
    return np.sort(order[np.argsort(~reserved, kind="stable")[:size]])


def cluster_centres(runs: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
    """At most `count` centres that k-means finds among `runs`, from starts that `rng` draws."""
    from scipy.cluster.vq import kmeans

    runs = np.ascontiguousarray(runs)
    count = min(count, len(runs))
    centres, _ = kmeans(runs, count, iter=KMEANS_RESTARTS, thresh=KMEANS_TOLERANCE, rng=rng)
    return centres
