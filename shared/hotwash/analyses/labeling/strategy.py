"""What each labeling method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hotwash.analyses.labeling.model import Committee
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

Unlabeled = Callable[[], FloatArray]
"""Encodes a sample of the runs that have no label, which only Tri-training needs."""


@dataclass(frozen=True)
class Examples:
    """Labeled runs, encoded, with their classes numbered from 0."""

    dense: FloatArray
    codes: IntArray
    classes: int
    ids: IntArray
    """A number for each run that stays the same from round to round."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> Self:
        return type(self)(self.dense[rows], self.codes[rows], self.classes, self.ids[rows])

    def extended(self, dense: FloatArray, codes: IntArray) -> Self:
        ids = np.append(self.ids, self.ids.max() + 1 + np.arange(len(codes)))
        dense, codes = np.vstack([self.dense, dense]), np.append(self.codes, codes)
        return type(self)(dense, codes, self.classes, ids)

    @property
    def own(self) -> BoolArray:
        """Whether each was labeled for this pool, and did not come with an earlier model."""
        return self.dense[:, -1] == 0


@dataclass
class Strategy(ABC):
    """A way to choose runs and to learn from their labels. Runs arrive encoded."""

    owners: IntArray
    """The feature that each encoded column comes from."""
    spread: float
    """The sum of the variances of the pool's encoded columns."""
    seed: int
    tri_training: bool = False

    usual_sharpness: ClassVar = 1.4
    """What calibration expects of its committee, once there are many labels."""
    easy_opening: ClassVar = False
    """Whether its first runs are so typical that being right about them says nothing of others."""

    @abstractmethod
    def opening(self, runs: FloatArray, classes: int) -> IntArray:
        """The runs to ask about before there is a model."""

    @abstractmethod
    def explore(self, seen: FloatArray, runs: FloatArray, count: int) -> IntArray:
        """The runs to ask about in search of a class that is not among those `seen`."""

    @abstractmethod
    def choose(
        self, examples: Examples, runs: FloatArray, count: int, pending: FloatArray
    ) -> IntArray:
        """The runs whose labels would teach the most, while other experts label `pending`."""

    @abstractmethod
    def assess(self, examples: Examples) -> tuple[Committee, FloatArray]:
        """A quick committee, and each example's scores from one that never saw that example."""

    @abstractmethod
    def finish(self, examples: Examples, unlabeled: Unlabeled) -> tuple[Committee, FloatArray]:
        """The final committee and its held-out scores. They don't depend on earlier calls."""

    def rng(self, step: int) -> np.random.Generator:
        """Randomness that follows from the seed and the step, so a rebuilt labeler draws it too."""
        return np.random.default_rng([self.seed, step])


def steady_sample(ids: IntArray, codes: IntArray, most: int) -> IntArray:
    """Which examples to keep when there are too many: a random sample that misses no class.

    Each id draws its own lot, so one more example changes the sample by at most one.
    """
    if len(ids) <= most:
        return np.arange(len(ids))
    lots = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    order = np.argsort((lots ^ (lots >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93))
    by_class = np.argsort(codes[order], kind="stable")
    sorted_codes = codes[order][by_class]
    places = np.empty_like(order)
    places[by_class] = np.arange(len(ids)) - np.searchsorted(sorted_codes, sorted_codes)
    needed = places < max(1, most // (4 * (codes.max() + 1)))
    return np.sort(order[np.argsort(~needed, kind="stable")[:most]])


def cluster_centres(runs: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
    """The centres that k-means finds. There may be fewer than were asked for."""
    from scipy.cluster.vq import kmeans

    runs = np.ascontiguousarray(runs)
    return kmeans(runs, min(count, len(runs)), iter=3, thresh=1e-3, rng=rng)[0]
